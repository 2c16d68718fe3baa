"""Signing in with a password or a one-time link, and choosing a password."""

from typing import Any, cast

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from tracer.errors import ConflictError
from tracer.store.access import log, people
from tracer.store.access.models import Person
from tracer.web.access.guards import Request, needs

_BY_LINK = "signed_in_by_link"


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "That name and password do not match."}


sign_in = LoginView.as_view(template_name="access/sign_in.html", form_class=SignInForm)


def attempted_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Names match in any letter case, so failures are counted in one."""
    name = (credentials or request.POST).get("username", "")
    return Person.normalize_username(str(name)).strip().casefold()


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    problem = "Too many failed attempts. Wait 15 minutes, or ask an admin for a sign-in link."
    return _try_again(request, problem, status=429)


@require_GET
def by_link(request: Request, code: str) -> HttpResponse:
    person = people.redeem(code)
    if person is None:
        if request.actor:
            return redirect("/")
        return _try_again(request, "That sign-in link was already used, or has expired.", 403)
    auth.login(request, person, "django.contrib.auth.backends.ModelBackend")
    request.session[_BY_LINK] = True
    return redirect("/" if person.name == people.OWNER else "/password")


def _try_again(request: HttpRequest, problem: str, status: int) -> HttpResponse:
    context = {"form": SignInForm(), "problem": problem}
    return render(request, "access/sign_in.html", context, status=status)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("/sign-in")


@needs("read")
@require_http_methods(["GET", "POST"])
def password(request: Request) -> HttpResponse:
    person = cast(Person, request.user)
    if not request.user.is_authenticated:
        raise ConflictError("A token has no password.")
    # A link is also how a forgotten password is replaced.
    form_class = SetPasswordForm if request.session.get(_BY_LINK) else PasswordChangeForm
    form = form_class(person, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common password."
    form.fields["new_password2"].label = "New password again"
    form.fields["new_password2"].help_text = ""
    if not form.is_valid():
        return render(request, "access/password.html", {"form": form})
    form.save()
    auth.update_session_auth_hash(request, person)
    request.session.pop(_BY_LINK, None)
    log.append(person.name, "password changed", person.name)
    messages.success(request, "Your password is set.")
    return redirect("/")
