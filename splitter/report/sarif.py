"""The result of `check` as SARIF 2.1.0, which code-scanning services read."""

import os
from urllib.parse import quote

from splitter.guard.findings import RULES, CheckResult, Finding
from splitter.report.findings import action, in_full

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

Json = dict[str, object]


def as_sarif(result: CheckResult) -> Json:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.description},
            "help": {"text": rule.advice},
        }
        for name, rule in RULES.items()
    ]
    notes = [{"level": "note", "message": _message(note)} for note in result.notes]
    run = {
        "tool": {"driver": {"name": "splitter", "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(finding) for finding in result.findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> Json:
    result: Json = {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": _message(in_full(finding)),
        "locations": [_location(finding.path, finding.line)],
    }
    if finding.chain[1:]:
        steps = [
            {"location": {**_location(link.path, link.line), "message": _message(action(link))}}
            for link in finding.chain
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result


def _location(path: str, line: int) -> Json:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def _message(text: str) -> Json:
    """Escapes a message, since in SARIF brackets make links and braces make placeholders."""
    return {"text": text.translate({ord("["): r"\[", ord("]"): r"\]", ord("{"): "{{", ord("}"): "}}"})}
