import json

import splitter


def lines(count, word="x"):
    return "".join(f"{word}{number} = {number}\n" for number in range(count))


def report(scratch, *args, exit_code=1):
    return json.loads(scratch.splitter("check", "--format", "json", *args, exit_code=exit_code).stdout)


def found(scratch, *args):
    """Each error as `path:line rule`. The exit code must agree."""
    errors = [f"{one.path}:{one.line} {one.rule}" for one in splitter.check(*args).findings if one.severity == "error"]
    scratch.splitter("check", *args, exit_code=int(bool(errors)))
    return errors
