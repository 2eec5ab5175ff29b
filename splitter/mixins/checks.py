"""Whether the mixins of a plan, which anyone may have edited, can be made."""

import re
from collections.abc import Sequence

from splitter.errors import Refusal, UsageError, suggestion
from splitter.mixins.safety import Safety
from splitter.model.walking import walk
from splitter.planning.stored import Mixin
from splitter.project.source import Source


def check_names(source: Source, mixins: Sequence[Mixin]) -> None:
    taken = {
        getattr(node, "id", None) or getattr(node, "asname", None) or getattr(node, "name", None)
        for node in walk(source.tree)
    }
    for mixin in mixins:
        name = mixin.name
        if not re.fullmatch(r"_\w+", name) or not name.isidentifier() or name.endswith("__"):
            message = f"{name!r} can't name a mixin. Use an identifier that starts with `_`, which `import *` skips."
            raise UsageError(message, source.path)
        if name in taken:
            raise UsageError(f"the name `{name}` is already in use. Give the mixin another in the plan.", source.path)
        taken.add(name)


def check_methods(safety: Safety, mixins: Sequence[Mixin]) -> None:
    owner, path = safety.owner, safety.owner.source.path
    placed: dict[str, str] = {}
    for mixin in mixins:
        for name in mixin.methods:
            if name not in owner.methods:
                message = f"`{owner.name}` has no method `{name}` for `{mixin.name}`.{suggestion(name, owner.methods)}"
                raise UsageError(message, path, owner.node.lineno)
            line = owner.methods[name].line
            if name in placed:
                message = f"`{owner.name}.{name}` is listed for `{placed[name]}` and `{mixin.name}`. Keep one."
                raise UsageError(message, path, line)
            placed[name] = mixin.name
            reason = safety.pinned.get(name) or (not safety.mangles_alike(mixin.name) and safety.mangling.get(name))
            if reason:
                message = f"`{owner.name}.{name}` can't move to `{mixin.name}`: {reason}. Take it out of that mixin."
                if name in safety.pinned and name not in safety.never_moved:
                    message += f' If that is harmless, add "mixin:{owner.name}" to the plan\'s `allow`.'
                raise Refusal(message, path, line)
    if len(placed) == len(owner.methods) and not owner.other_statements:
        message = f"nothing would be left in `{owner.name}`. Take one method out of the mixins."
        raise Refusal(message, path, owner.node.lineno)
