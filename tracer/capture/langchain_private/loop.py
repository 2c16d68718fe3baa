"""Follows LangGraph's loop: a run's start and end, and each step after its reducers."""

from functools import cache
from typing import Any

from langchain_core.tracers import LangChainTracer
from langgraph._internal import _constants as keys
from langgraph.errors import GraphRecursionError
from langgraph.graph.message import add_messages
from langgraph.pregel import _loop, main
from langgraph.types import Command

from tracer.capture import context, payloads, session
from tracer.capture.blueprints import blueprint_of
from tracer.capture.feed import logger, report_fault
from tracer.capture.scopes import Invocation, Scope, open_scope

_WITHHELD = "tracer_withheld"
"""In a checkpoint's metadata, so that the next process withholds the same state keys."""
_EDGE = "branch:to:"
_USUAL_LIMIT = 9_999
_OWN_KEYS = ("__", "checkpoint_", "langgraph_", "ls_", "lc_", "thread_id")


def install() -> None:
    vars(main).update(SyncPregelLoop=_SyncLoop, AsyncPregelLoop=_AsyncLoop)


class _Followed(_loop.PregelLoop):
    _scope: Scope | None = None
    _keys: list[str] | None = None
    _versions: list[Any] | None = None
    _values: dict[str, Any]

    def _first(self, **kwargs: Any) -> Any:
        try:
            self._scope = self._open()
        except Exception as error:
            report_fault(error)
        try:
            return super()._first(**kwargs)
        except BaseException as error:
            self._close(error)
            raise

    def _put_checkpoint(self, metadata: Any) -> None:
        if self._scope and self._scope.journal.withheld:
            metadata[_WITHHELD] = sorted(self._scope.journal.withheld)
        super()._put_checkpoint(metadata)

    def after_tick(self) -> None:
        if self._scope is None:
            return super().after_tick()
        tasks = [*self.tasks.values()]
        following, jump = {}, None
        for task in tasks:
            for channel, value in task.writes:
                if channel.startswith(_EDGE):
                    following[channel.removeprefix(_EDGE)] = True
                elif channel == payloads.JUMP:
                    jump = value
                elif channel == keys.TASKS:
                    following[value.node] = True
        try:
            return super().after_tick()
        finally:
            self._scope.stepped(tasks[0].name, self._state(), tuple(following), jump)

    def _open(self) -> Scope | None:
        configurable = self.config[keys.CONF]
        blueprint = blueprint_of(self)
        if session.active is None or configurable.get(context.SCOPE_KEY, True) is None:
            return None
        if blueprint is None:
            metadata = self.config.get("metadata", {})
            if "model" in self.nodes and metadata.get("ls_integration") == "langchain_create_agent":
                _warn_unrecorded(metadata.get("lc_agent_name", "An agent"))
            return None
        scope = open_scope(session.active, blueprint, self._invocation())
        configurable[context.SCOPE_KEY] = scope  # None keeps its sub-agents sampled out too.
        return scope

    def _leaving(self) -> None:
        if self._scope:
            self._scope.leaving(self._state())

    def _close(self, error: BaseException | None) -> None:
        if self._scope:
            if error is None and self.status == "out_of_steps":
                limit = self.config["recursion_limit"]
                error = GraphRecursionError(f"The run reached its limit of {limit} steps.")
            self._scope.end(error)

    def _state(self) -> dict[str, Any]:
        """Read again only when a channel has a new version: most steps write nothing."""
        self._keys = names = self._keys or [key for key in self.stream_keys if key != payloads.JUMP]
        versions = [*map(self.checkpoint["channel_versions"].get, names)]
        if versions != self._versions:
            self._versions, found = versions, self.channels
            self._values = {key: found[key].get() for key in names if found[key].is_available()}
        return self._values

    def _invocation(self) -> Invocation:
        configurable, metadata = self.config[keys.CONF], self.config.get("metadata", {})
        given = self.input
        continues = given is None or isinstance(given, Command)
        resumed = bool(self.checkpoint["channel_versions"]) and bool(
            configurable.get(keys.CONFIG_KEY_RESUMING, continues)
        )
        if resumed and not continues:  # Inside a larger graph, the decision came to that graph.
            decision = configurable[keys.CONFIG_KEY_SCRATCHPAD].get_null_resume(False)
            given = Command(resume=configurable.get(keys.CONFIG_KEY_RESUME_MAP) or decision)
        limit = self.config["recursion_limit"]
        saved: Any = self.checkpoint_metadata
        return Invocation(
            input=given,
            state=self._state(),
            own_reducer=getattr(self.channels["messages"], "operator", None) is not add_messages,
            withheld=saved.get(_WITHHELD, ()),
            thread_id=configurable.get("thread_id", metadata.get("thread_id")),
            context=configurable[keys.CONFIG_KEY_RUNTIME].context,
            tags=[tag for tag in self.config.get("tags", ()) if not tag.startswith("graph:step:")],
            metadata=_callers(metadata),
            configurable=_callers(configurable),
            recursion_limit=None if limit == _USUAL_LIMIT else limit,
            resumed=resumed,
            asynchronous=isinstance(self, _AsyncLoop),
            stream_modes=tuple(sorted(self.stream.modes)) if self.stream else (),
            langsmith=_langsmith_trace(self.manager),
        )


class _SyncLoop(_Followed, _loop.SyncPregelLoop):
    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> bool | None:
        self._leaving()
        try:
            return super().__exit__(kind, error, trace)
        except BaseException as raised:
            error = raised
            raise
        finally:
            self._close(error)


class _AsyncLoop(_Followed, _loop.AsyncPregelLoop):
    async def __aexit__(self, kind: Any, error: BaseException | None, trace: Any) -> bool | None:
        self._leaving()
        try:
            return await super().__aexit__(kind, error, trace)
        except BaseException as raised:
            error = raised
            raise
        finally:
            self._close(error)


def _callers(settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not str(key).startswith(_OWN_KEYS)}


def _langsmith_trace(manager: Any) -> tuple[str, str, str] | None:
    for handler in manager.handlers if manager else ():
        if isinstance(handler, LangChainTracer) and (
            run := handler.run_map.get(str(manager.run_id))
        ):
            return str(handler.client.api_url), run.session_name or "", str(run.trace_id)
    return None


@cache
def _warn_unrecorded(agent: str) -> None:
    logger.warning("%s was built before tracer.init() was called, so it is not recorded.", agent)
