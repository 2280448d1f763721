"""The owner's routes for a language model. The coders' server has none of them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import Field

from gallae.app import assistant, groups, labels
from gallae.app import responses as to
from gallae.app.project_routes import Asked
from gallae.app.routes import Projects
from gallae.files.project.history import Edit

router = APIRouter(prefix="/api")

#: The language model that the page named when the user agreed.
Seen = Annotated[to.LlmService, Body(embed=True)]


class GivenService(to.LlmService):
    key: str = Field("", max_length=4000, repr=False)


@router.get("/llm")
def settings() -> to.LlmSettings:
    return to.LlmSettings(service=assistant.saved_service())


@router.post("/llm")
def set_up(given: GivenService) -> to.LlmSettings:
    assistant.save_service(given, given.key)
    return settings()


@router.post("/llm/off")
def turn_off(projects: Projects) -> to.LlmSettings:
    assistant.remove_service()
    for workspace in projects.workspaces:
        workspace.assistant.stop()
    return settings()


@router.post("/projects/{project}/llm/plan/{about}")
def plan(asked: Asked, about: Literal["rows", "groups"], service: Seen) -> to.LlmPlan:
    model, workspace = assistant.agreed_model(service), asked.workspace
    if about == "groups":
        return to.LlmPlan(sentences=groups.naming_plan(workspace.project.contents, model))
    return to.LlmPlan(sentences=workspace.assistant.plan(model))


@router.post("/projects/{project}/llm/ask")
def ask(asked: Asked, service: Seen) -> to.Updated:
    asked.workspace.assistant.start(assistant.agreed_model(service), asked.tab)
    return asked.updated()


@router.post("/projects/{project}/llm/stop")
def stop(asked: Asked) -> to.Updated:
    asked.workspace.assistant.stop()
    return asked.updated()


@router.post("/projects/{project}/llm/forget")
def forget(asked: Asked) -> to.Updated:
    def make(edit: Edit) -> None:
        labels.forget_answers(edit)
        edit.about = {"kind": "forget"}

    return asked.change(make)


@router.post("/projects/{project}/llm/names")
def propose_names(projects: Projects, asked: Asked, service: Seen) -> to.TaskStarted:
    model, project = assistant.agreed_model(service), asked.workspace.project
    return projects.tasks.start(lambda: groups.ask_for_names(project, model, asked.tab))
