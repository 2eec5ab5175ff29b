"""Applies the user's wishes to a layout: blocks pinned to a module, and modules named for splitter to fill."""

from splitter.planning.layout.clusters import Cluster, Clusters
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.words import stems

_CONVENTIONS = {
    Role.EXCEPTION: "exceptions errors exc",
    Role.VALUE: "constants const consts settings defaults",
    Role.TYPE: "types typing aliases",
}
"""Names that promise a kind of definition, not a topic."""
_CATCH_ALLS = set(stems("utils utilities helpers common misc support shared"))
_CENTRES = set(stems("core base main"))
_SURE = 2.0
"""A match that is good enough to place a block by. Weaker ones only choose among whole clusters."""


def apply_pins(clusters: Clusters, profiles: Profiles) -> None:
    pinned = {index: name for index, name in sorted(clusters.brief.pinned.items()) if index in profiles}
    for index, name in pinned.items():
        clusters.live[index].name = name
    first: dict[str, int] = {}
    for index, name in pinned.items():
        host = clusters.of(first.setdefault(name, index))
        clusters.merge(host, clusters.of(index), any_size=True, with_between=True)


def seed_named(clusters: Clusters, profiles: Profiles) -> None:
    """Starts each of the user's modules with the blocks that plainly bear its name."""
    names = clusters.brief.module_names
    if not names:
        return
    hosts = {cluster.name: cluster.key for cluster in clusters.live.values() if cluster.name}
    matches = []
    for index, profile in profiles.items():
        (best, name), *others = sorted(((_match(name, profile), name) for name in names), reverse=True)
        if best >= _SURE and all(score < best for score, _ in others):
            matches.append((-best, index, name))
    for _, index, name in sorted(matches):
        cluster = clusters.of(index)
        if cluster.name:
            continue
        if name not in hosts:
            cluster.name, hosts[name] = name, index
            if profiles[index].role is _promised_role(name):
                clusters.set_apart.add(index)
        else:
            clusters.merge(clusters.of(hosts[name]), cluster, with_between=True)


def fill_named(clusters: Clusters, profiles: Profiles) -> None:
    """Gives the names that nothing bore to the likeliest clusters, then empties the others into the named ones."""
    names = clusters.brief.module_names
    if not names:
        return
    used = {cluster.name for cluster in clusters.live.values()}
    for name in sorted((name for name in dict.fromkeys(names) if name not in used), key=_is_general):
        if free := _unnamed(clusters):
            max(free, key=lambda cluster: _suitability(name, cluster, profiles)).name = name
    _absorb_unnamed(clusters, profiles)
    if leftover := _unnamed(clusters):
        # No named module has room for these as wholes. If they fit block by block, no module need be added.
        before = clusters.cluster_keys()
        trial = clusters.scattered(leftover)
        _absorb_unnamed(trial, profiles)
        if not _unnamed(trial):
            clusters.reassign({index: before[_named_member(trial.of(index), clusters)] for index in before})


def _named_member(cluster: Cluster, clusters: Clusters) -> int:
    return next(index for index in cluster.members if clusters.of(index).name)


def _unnamed(clusters: Clusters) -> list[Cluster]:
    return [cluster for cluster in clusters.live.values() if not cluster.name]


def _absorb_unnamed(clusters: Clusters, profiles: Profiles) -> None:
    """Merges clusters into the user's modules. It repeats, since one merge can clear the way for another."""
    names = clusters.brief.module_names
    count = 0
    while count != len(clusters.live):
        count = len(clusters.live)
        hosts = {each.name: each for each in clusters.live.values() if each.name and each.name in names}
        for cluster in sorted(_unnamed(clusters), key=lambda each: -each.lines):
            # A module such as `errors` is the last resort, and takes no class or function of another kind.
            roles = {profiles[index].role for index in cluster.members if profiles[index].is_definition}
            topical = [host for name, host in hosts.items() if not _promised_role(name)]
            of_a_kind = [
                host for name, host in hosts.items() if host not in topical and roles <= {_promised_role(name)}
            ]
            if merged := clusters.absorb(cluster, topical) or clusters.absorb(cluster, of_a_kind):
                hosts[merged.name or ""] = merged


def _stems_of(name: str) -> tuple[str, ...]:
    return stems(name.rpartition("/")[2])


def _is_general(name: str) -> bool:
    return set(_stems_of(name)) <= _CATCH_ALLS | _CENTRES


def _promised_role(name: str) -> Role | None:
    word = name.rpartition("/")[2].strip("_")
    return next((role for role, names in _CONVENTIONS.items() if word in names.split()), None)


def _match(name: str, profile: Profile) -> float:
    wanted = _stems_of(name)
    if not wanted:
        return 0
    if profile.role is _promised_role(name):
        return _SURE if profile.role is Role.VALUE else 3 * _SURE
    heading = stems(profile.section.title) if profile.section else ()
    described = stems(" ".join([profile.docstring, *profile.bases, *profile.decorators, *profile.block.imports]))
    score = 0.0
    for word in wanted:
        if any(own == word or (len(word) > 3 and own.startswith(word)) for own in profile.stems):
            # A class is what its last word says: a `ParserState` is a state before it is about parsing.
            score += 2 * _SURE + (profile.is_class and profile.stems[-1] == word) + 1 / len(profile.stems)
        else:
            score += _SURE * (word in heading) + (word in described)
    # Of two names that both match in full, the longer says more.
    bonus = 0.1 * (len(wanted) - 1) if score >= 2 * _SURE * len(wanted) else 0
    return score / len(wanted) + bonus


def _suitability(name: str, cluster: Cluster, profiles: Profiles) -> tuple[float, int]:
    members = [profiles[index] for index in cluster.members]
    if _CATCH_ALLS.intersection(_stems_of(name)):
        return sum(each.role is Role.FUNCTION or cluster.is_shared for each in members) / len(members), cluster.lines
    return sum(_match(name, each) for each in members), cluster.lines
