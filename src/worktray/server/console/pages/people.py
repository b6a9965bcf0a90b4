"""Grants, and the people who have signed in."""

from starlette.responses import Response

from worktray.model.access import Grant, PersonInfo, grants_for
from worktray.model.errors import InvalidInput
from worktray.protocol.operations.tokens import DeleteGrant, EndSessions, ListGrants, ListPeople, SetGrant
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.tokens import rights_in


def show(request: PageRequest) -> Response:
    grants = request.call(ListGrants())
    people = sorted(request.call(ListPeople()), key=lambda person: not person.sessions)
    edited = _grant(request) if request.query.get("member") else None
    names = [*request.queues(), *((edited and edited.queues) or ())]
    return request.page(
        "people.html",
        grants=grants,
        people=[(person, grants_for(person.member_of, grants)) for person in people],
        queues={name: name for name in names},
        edited=edited,
        known_values=dict.fromkeys(sorted({value for person in people for value in person.member_of}), ""),
    )


def set_grant(request: PageRequest) -> Response:
    edited = request.query.get("member")
    new = SetGrant.parse({"member": edited or request.form.text("member")} | rights_in(request.form))
    for old in grants_for([new.member], request.call(ListGrants())):
        if not edited and old != Grant(new.member, new.role, new.queues, new.groups):
            raise InvalidInput("it has a grant already, and can have only one. Change that one.", field="member")
        if old.queues == [] and new.queues is None:  # nothing was unticked, so nobody chose all queues
            raise InvalidInput("its queues were deleted. Tick others, or remove the grant.", field="queues")
    grant = request.change(new)
    return request.redirect("people", f"Members of {grant.member} have the role {grant.role}.")


def _grant(request: PageRequest) -> Grant:
    for grant in request.call(ListGrants()):
        if grant.member == request.query.get("member"):
            return grant
    raise InvalidInput("There is no such grant.")


def show_removal(request: PageRequest) -> Response:
    return request.page("remove_grant.html", grant=_grant(request))


def remove(request: PageRequest) -> Response:
    grant = request.change(DeleteGrant.parse({"member": request.query.get("member", "")}))
    return request.redirect("people", f"Removed the grant for {grant.member}.")


def _person(request: PageRequest) -> PersonInfo:
    for person in request.call(ListPeople()):
        if person.id == request.parts["id"]:
            return person
    raise InvalidInput("There is no such person.")


def show_sign_out(request: PageRequest) -> Response:
    return request.page("sign_out_person.html", person=_person(request))


def sign_out(request: PageRequest) -> Response:
    person = request.change(EndSessions.parse({"person": request.parts["id"]}))
    return request.redirect("people", f"Signed out {person.name}.")
