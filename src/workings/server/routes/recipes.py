"""Recipes. One that a client sends is text to validate, and its programs run in the sandbox."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from workings.core.errors import InputError
from workings.core.files import MAX_TEXT_BYTES
from workings.core.record import Record
from workings.recipes import Recipe, RecipeRun
from workings.recipes.recipe import MAX_PARAMETERS, MAX_PROGRAMS, ParameterValue
from workings.server.bodies import Body, ProgramOptions, WithData
from workings.server.delivery import while_wanted
from workings.server.public import PublicResponse, public
from workings.server.routes.runs import known_id
from workings.server.service import Served, Service
from workings.solver.recipe_reports import write_report
from workings.solver.replay import Recording

router = APIRouter(tags=["recipes"])

_MEDIA_TYPES = {
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_RESULT_OR_REPORT: dict[int | str, dict[str, Any]] = {
    200: {
        "model": RecipeRun,
        "description": "The result, which drift may have stopped; or its report, on request.",
        "content": {kind: {} for kind in _MEDIA_TYPES.values()},
    }
}

Parameters = Annotated[dict[str, ParameterValue], Field(max_length=MAX_PARAMETERS)]


class SaveBody(Body):
    runs: list[str] = Field(min_length=1, max_length=MAX_PROGRAMS)
    checks: list[str] = Field([], max_length=MAX_PROGRAMS)
    """Runs that answered true, and must each time."""
    parameters: Parameters = Field({})
    """Names for values that the programs compare with."""


class RecipeBody(ProgramOptions, WithData):
    recipe: str = Field(max_length=MAX_TEXT_BYTES)
    """The text of its TOML file."""
    parameters: Parameters = Field({})
    output: Literal["html", "xlsx"] | None = None
    """Reply with this report, unless drift stops the run."""


class RecipeText(Record):
    recipe: str


@router.post("/v1/recipes", response_model=RecipeText)
async def make_recipe(body: SaveBody, service: Served) -> Response:
    """Make a recipe of stored runs. The server does not keep it."""
    await run_in_threadpool(_check_runs, [*body.runs, *body.checks], service)
    recipe = await service.solver.save_recipe_async(
        None, body.runs, checks=body.checks, parameters=body.parameters
    )
    return PublicResponse(RecipeText(recipe=recipe.to_toml()))


@router.post("/v1/recipes/run", responses=_RESULT_OR_REPORT)
async def run_recipe(body: RecipeBody, request: Request, service: Served) -> Response:
    """Check uploads for drift, then answer a recipe's questions with no model."""
    options = body.settings(service.solver.settings)

    async def work() -> Response:
        async with service.admission.turn(), service.borrow_uploads(body.data) as uploads:
            result = await service.solver.run_recipe_async(
                await run_in_threadpool(Recipe.from_toml, body.recipe),
                data=[upload.file for upload in uploads],
                parameters=body.parameters,
                **options,
            )
            for run in (*result.checks, *result.runs):
                service.metrics.count(run)
            if body.output is None or not result.runs:
                return PublicResponse(result)
            return await run_in_threadpool(_report, public(result), body.output)

    return await while_wanted(work(), request.receive, service)


def _check_runs(run_ids: list[str], service: Service) -> None:
    for run_id in run_ids:
        recording = Recording.read(service.solver.store, known_id(run_id, service))
        # Saving it would open the paths in its trail, which is never done for a client.
        if recording.sources and not recording.tables:
            raise InputError(f"Run {run_id} is from an earlier release. Replay it, and save that.")


def _report(result: RecipeRun, form: str) -> Response:
    with TemporaryDirectory(prefix="workings-report-") as folder:
        write_report(result, path := Path(folder, f"report.{form}"))
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES[form], headers=headers)
