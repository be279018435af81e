"""The reply cache, keyed by owner, endpoint, model, request and sample."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

from workings.core.errors import StoreError
from workings.core.model import Reply, Request
from workings.store.runs import Store


@dataclass(frozen=True)
class ReplyCache:
    """One run's view of the cache. Each reply is filed under the runs that used it."""

    store: Store
    run_id: str
    endpoint: str | None

    def get(self, model: str, request: Request) -> Reply | None:
        query = "SELECT reply FROM replies WHERE key = ? LIMIT 1"
        rows = self.store.database.execute(query, self._key(model, request))
        if not rows:
            return None
        reply = Reply.model_validate_json(rows[0][0])
        self.put(model, request, reply)
        return reply.reused()

    def put(self, model: str, request: Request, reply: Reply) -> None:
        # The trail reports a store that cannot be written, and the reply is still good.
        with suppress(StoreError):
            self.store.database.execute(
                "REPLACE INTO replies VALUES (?, ?, ?)",
                self._key(model, request),
                self.run_id,
                reply.model_dump_json(),
            )

    def _key(self, model: str, request: Request) -> str:
        identity = f"{self.endpoint}\n{model}\n{request.model_dump_json(exclude_defaults=True)}"
        if self.store.owner is not None:
            # A hit would tell one owner what another had asked.
            identity = f"{self.store.owner!r}\n{identity}"
        return hashlib.sha256(identity.encode()).hexdigest()
