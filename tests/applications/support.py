"""Helpers for splitting small applications of real frameworks."""


def each(template, topics=("order", "invoice", "customer")):
    """Repeats a template for each topic, written as `TOPIC` and `Topic`."""
    return "".join(template.replace("TOPIC", topic).replace("Topic", topic.title()) for topic in topics)


def assert_unchanged(trial):
    """Frameworks are slow to start, so the probe runs once, and not again for each new module."""
    assert trial.new_files()
    assert trial.python(trial.probe) == trial.expected


def split(trial, *sources, limit=30):
    trial.plan(limit, source=" ".join(sources))
    trial.run("apply")
    assert_unchanged(trial)
    assert [source for source in sources if trial.before[source] == trial.scratch.snapshot().get(source)] == []
