"""The `file_search` tool of a response."""

import asyncio
from dataclasses import asdict, replace
from typing import Literal

from pydantic import Field

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import FileRef, Request
from worker.http.bodies import Body
from worker.http.call import Call
from worker.http.openai_bodies import Json
from worker.stores import Stores

_MAX_QUERY_CHARS = 2000


class Ranking(Body):
    ranker: str = "auto"
    score_threshold: float = Field(default=0, ge=0, le=0)


class FileSearch(Body):
    type: Literal["file_search"]
    vector_store_ids: list[str] = Field(min_length=1, max_length=16)
    max_num_results: int = Field(default=10, ge=1, le=50)
    ranking_options: Ranking = Ranking()

    async def apply(
        self, request: Request, call: Call, lists_results: bool
    ) -> tuple[Request, Json]:
        """The request as it draws on the stores, and the item of the output that says so."""
        query, results = request.turns[-1].text.strip()[:_MAX_QUERY_CHARS], None
        if lists_results:
            hits = await call.search(self.vector_store_ids, query, self.max_num_results)
            results = list(map(asdict, hits))
        if request.kind == "ask":
            call.within(self.vector_store_ids)
        elif not request.files:
            file = await asyncio.to_thread(self._likeliest, call.services.stores, query)
            *earlier, last = request.turns
            request = replace(request, turns=(*earlier, replace(last, parts=(file, *last.parts))))
        item = {"id": f"fs_{call.id}", "type": "file_search_call", "status": "completed"}
        return request, item | {"queries": [query], "results": results}

    def _likeliest(self, stores: Stores, query: str) -> FileRef:
        """A record, or a summary, is of one file. It must have every name that the query has."""
        from mplug_docowl.collection.choosing import choose  # slow, and not needed to start
        from mplug_docowl.collection.naming import names_in

        names, found, num_files = names_in(query), [], 0
        for store_id in dict.fromkeys(self.vector_store_ids):
            with stores.open(store_id) as index:
                num_files += len(numbers := index.lengths())
                merits = {
                    x.number: (x.is_titled, x.score) for x in choose(index, query, names)[:10]
                }
                if len(numbers) == 1 and not (names or merits):
                    merits = dict.fromkeys(numbers, (False, 0.0))
                found += [
                    (merit, x) for n, merit in merits.items() for x in index.entries(number=n)
                ]
            stores.mark_used(store_id)
        if found and ((best := max(found, key=lambda pair: pair[0]))[0][1] or num_files == 1):
            return best[1].ref()
        message = "no file in the store matches the message; name the one that is meant"
        raise DocOwlError("file_not_found", message)
