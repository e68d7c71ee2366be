function fillIn(selector, value) {
  const input = document.querySelector(selector);
  input.value = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// A citation turns the viewer to its page.
document.addEventListener("click", (event) => {
  const page = event.target.closest(".cite")?.className.match(/page-(\d+)/);
  if (page) fillIn("#page input", page[1]);
});

// Highlighted evidence is brought into view once its page has loaded.
document.addEventListener("load", (event) => {
  const mark = event.target.closest?.(".sheet")?.querySelector(".mark");
  if (mark) document.querySelector("#viewer").scrollTop = mark.offsetTop - 240;
}, true);

// While the region's box is shown, dragging on the page fills it in.
document.addEventListener("pointerdown", (down) => {
  const sheet = down.target.closest(".sheet");
  if (!sheet || !document.querySelector("#region textarea")) return;
  sheet.querySelector(".drawn")?.remove();
  const mark = sheet.appendChild(Object.assign(document.createElement("div"), { className: "mark drawn" }));
  const frame = sheet.getBoundingClientRect();
  const share = (at, start, length) => Math.min(Math.max((at - start) / length, 0), 1);
  const draw = (move) => {
    const [left, right] = [down, move].map((e) => share(e.clientX, frame.left, frame.width)).sort();
    const [top, bottom] = [down, move].map((e) => share(e.clientY, frame.top, frame.height)).sort();
    mark.style.inset = [top, 1 - right, 1 - bottom, left].map((x) => `${100 * x}%`).join(" ");
    fillIn("#region textarea", [left, top, right, bottom].map((x) => x.toFixed(3)).join(","));
  };
  document.addEventListener("pointermove", draw);
  document.addEventListener("pointerup", () => document.removeEventListener("pointermove", draw), { once: true });
});
