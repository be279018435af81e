"""The files and recipes that outlast the server."""

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from workings.core.record import Record
from workings.server.service import Served
from workings.store.files import KeptFile

router = APIRouter(tags=["files"])


class KeptList(Record):
    files: tuple[KeptFile, ...]


@router.get("/v1/kept")
def list_kept_files(service: Served) -> KeptList:
    """List what is kept, the newest first. A file's id serves in `data` as an upload's does."""
    return KeptList(files=service.solver.store.files.all() if service.solver.settings.store else ())


@router.delete("/v1/kept/{kept_id}", status_code=204)
async def delete_kept_file(kept_id: str, service: Served) -> None:
    """Remove a kept file or recipe, with any upload of the same content."""
    if not (kept := service.kept(kept_id)):
        raise HTTPException(404, "Nothing is kept under that id.")
    store = service.solver.store
    # The main key sees every key's uploads.
    owner_of = service.uploads.owner_of
    while own := [key for key in service.held_with(kept.sha256) if owner_of(key) == kept.owner]:
        await service.uploads.remove(own[0])
    with store.database.explained():
        await run_in_threadpool(store.files.remove, kept)
