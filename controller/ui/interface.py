"""The page's layout and wiring: a document viewer beside a chat."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

import mplug_docowl
from controller.ui import views
from controller.ui.actions import Actions
from controller.ui.client import Client
from controller.ui.gradio_patches import patch_gradio
from controller.ui.visit import Visit
from worker.settings import Settings

_HERE = Path(__file__).parent
_EXAMPLES = {
    "invoice.png": "What is the total due?",
    "chart.png": "Which quarter has the most orders?",
    "handbook.pdf": "How long is the warranty?",
}
_TASKS = [
    ("Short answer", "answer"),
    ("Explained answer", "explain"),
    ("Find text", "find"),
    ("Page text", "text"),
    ("Table or chart to Markdown", "markdown"),
    ("Read a region (drag on the page)", "region"),
]
_QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def create_ui(settings: Settings) -> FastAPI:
    patch_gradio()
    blocks = gr.Blocks(
        title="DocOwl", analytics_enabled=False, delete_cache=(600, 3600), fill_width=True
    )
    with blocks:
        _lay_out(blocks, Actions(Client(settings)))
    app: FastAPI = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        blocks.queue(max_size=4 * settings.max_queue, default_concurrency_limit=None),
        "",
        root_path=settings.root_path or None,
        max_file_size=settings.max_body_mb << 20,
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        footer_links=[],
        theme=gr.themes.Default(
            primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]
        ),
        css_paths=_HERE / "interface.css",
        head=f"<script>{(_HERE / 'interface.js').read_text('utf-8')}</script>",
    )
    return app


def _lay_out(blocks: gr.Blocks, actions: Actions) -> None:
    visit, known_models = gr.State(Visit()), gr.State([])
    with gr.Row(equal_height=True):
        gr.Markdown("## DocOwl\nAsk a document, and see where the answer came from.")
        state = gr.HTML(elem_id="state")
        model = gr.Dropdown([], label="Model", allow_custom_value=True, elem_id="model")
    with gr.Row():
        with gr.Column():
            file = gr.File(label="Document", height=110, elem_id="file")
            with gr.Row(equal_height=True):
                back = gr.Button("Previous page", size="sm")
                number = gr.Number(1, label="Page", precision=0, elem_id="page")
                forward = gr.Button("Next page", size="sm")
            viewer = gr.HTML(views.NO_DOCUMENT, elem_id="viewer")
        with gr.Column():
            with gr.Tab("Ask"):
                chat = gr.Chatbot(
                    height=380,
                    show_label=False,
                    render_markdown=False,
                    latex_delimiters=[],
                    buttons=[],
                    elem_id="chat",
                )
                with gr.Row():
                    question = gr.Textbox(label="Question", scale=3, max_lines=4)
                    task = gr.Dropdown(_TASKS, value="answer", label="Task", scale=2)
                with gr.Row():
                    send = gr.Button("Ask", variant="primary", min_width=80, elem_id="send")
                    stop, again, clear = (
                        gr.Button(x, min_width=80) for x in ("Stop", "Regenerate", "Clear")
                    )
            with gr.Tab("Fields"):
                wanted = gr.Textbox(
                    "invoice number\ndate\ntotal",
                    label="Fields",
                    info="One a line, as name or name: question. A JSON schema works too.",
                    lines=4,
                )
                with gr.Row():
                    fill, halt = gr.Button("Fill", variant="primary"), gr.Button("Cancel")
                table = gr.HTML(elem_id="fields")
            region = gr.Textbox(
                label="Region: left,top,right,bottom", visible=False, elem_id="region"
            )
            with gr.Accordion("Parameters", open=False):
                detail = gr.Radio(["auto", "low", "high", "original"], value="auto", label="Detail")
                pages = gr.Textbox(label="Pages to search", placeholder="all, or such as 2,5-7")
                sampling = [
                    gr.Slider(0, 2, 0, step=0.05, label="Temperature"),
                    gr.Slider(0, 1, 1, step=0.05, label="Top-p"),
                    gr.Number(0, label="Most tokens (0 for the default)", precision=0, minimum=0),
                    gr.Textbox(label="Seed"),
                ]
            folder = Path(mplug_docowl.__file__).with_name("examples")
            gr.Examples(
                [[str(folder / name), text] for name, text in _EXAMPLES.items()],
                [file, question],
                example_labels=list(_EXAMPLES),
                cache_examples=False,
                api_visibility="private",
            )

    watching = [model, known_models], [state, model, known_models]
    gr.on([gr.Timer(1.5).tick, blocks.load], actions.watch, *watching, **_QUIET)
    opened = file.change(
        actions.open,
        [visit, file],
        [visit, viewer, number, chat, table],
        trigger_mode="always_last",
        **_QUIET,
    )
    opened.then(actions.prepare, [visit, model, detail], trigger_mode="multiple", **_QUIET)

    def step(by: int, this: Visit, current: float | None) -> tuple[str, int]:
        return this.turn_to((current or 1) + by)

    for trigger, by in ((back.click, -1), (forward.click, 1), (number.input, 0)):
        trigger(
            partial(step, by),
            [visit, number],
            [viewer, number],
            trigger_mode="always_last",
            **_QUIET,
        )
    task.change(lambda name: gr.update(visible=name == "region"), task, region, **_QUIET)

    inputs = [visit, question, task, region, number, model, detail, pages, *sampling]
    outputs = [chat, question, viewer, number]
    gr.on([question.submit, send.click], actions.ask, inputs, outputs, **_QUIET)
    again.click(actions.regenerate, inputs, outputs, **_QUIET)
    fill.click(
        actions.extract, [visit, wanted, model, detail, pages], [table, viewer, number], **_QUIET
    )
    gr.on([stop.click, halt.click], actions.stop, visit, **_QUIET)
    gr.on([clear.click, chat.clear], actions.clear, [visit, number], [chat, viewer], **_QUIET)
