"""Small random changes to a merge tree."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...network.tree import Tree
from ..problem import Problem


class _Edit(NamedTuple):
    """What a merge becomes."""

    host: int
    inputs: Sequence[Tree]


Edits = dict[Tree, _Edit]


class RandomMoves:
    """Proposes neighbours of a tree. Most moves stay among hosts that are near each other."""

    def __init__(self, problem: Problem, tree: Tree) -> None:
        self._problem, self.random = problem, random.Random(0)
        self._hosts = np.flatnonzero(problem.can_merge)
        self._nearest: dict[int, np.ndarray] = {}
        self.accept(tree)

    def accept(self, tree: Tree) -> None:
        root = self._problem.root
        # With a merge on the root always on top, going straight there is a move like any other.
        self._top = tree if tree.host == root and tree.inputs else Tree(root, 0.0, inputs=(tree,))
        merges = list(self._top.merges())
        self._parent = {part: merge for merge in merges for part in merge.inputs}
        self._parts = list(self._parent)
        self._travellers = [p for p, merge in self._parent.items() if p.host != merge.host]
        # Chunks that merge only with each other, on their own host, move as one.
        self._placed = dict.fromkeys(
            part
            for merge in merges
            if merge.level > 1 or any(p.host != merge.host for p in merge.inputs)
            for part in merge.inputs
        )
        self._on_host: dict[int, list[Tree]] = {}
        for part in (self._top, *self._placed):
            self._on_host.setdefault(part.host, []).append(part)

    def propose(self, focus: Sequence[Tree] = ()) -> Tree | None:
        """A changed tree, or None if the move drawn is impossible. `focus` parts are drawn more."""
        draw = self.random.random()
        pool = focus if focus and draw < 0.4 else self._travellers if draw < 0.9 else ()
        part = self.random.choice(pool or self._parts)
        if part not in self._parent:
            return None
        move = self.random.choice(
            (self._send, self._send, self._pair, self._swap, self._rehost, self._lift, self._trade)
        )
        return self._rebuild(edits) if (edits := move(part)) else None

    def _send(self, part: Tree) -> Edits:
        """Into another merge."""
        target = self._other(part)
        if target is not None and self._is_whole(target):
            return self._pair(part, target)
        if target is None or target is self._parent[part]:
            return {}
        return self._taken_out(part) | {target: _Edit(target.host, (*target.inputs, part))}

    def _pair(self, part: Tree, other: Tree | None = None) -> Edits:
        """Into a new merge with another part."""
        if (other := other or self._other(part)) not in self._parent:
            return {}
        host = self.random.choice((other.host, other.host, part.host, self._near(part.host)))
        pair, edits, above = Tree(host, 0.0), self._taken_out(part), self._parent[other]
        inputs = edits.get(above, above).inputs
        return edits | {
            pair: _Edit(host, (other, part)),
            above: _Edit(above.host, [pair if p is other else p for p in inputs]),
        }

    def _swap(self, part: Tree) -> Edits:
        """Two parts trade places. A merge that ran on the host of one follows the other."""
        other = self._other(part)
        if other not in self._parent or self._is_under(part, other):
            return {}
        swapped = {part: other, other: part}
        edits: Edits = {}
        for old, new in swapped.items():
            if self._parent[old].host == old.host:
                edits |= self._moved(self._parent[old], new.host)
        for merge in (self._parent[part], self._parent[other]):
            host = edits.get(merge, merge).host
            edits[merge] = _Edit(host, [swapped.get(p, p) for p in merge.inputs])
        return edits

    def _trade(self, part: Tree) -> Edits:
        """Swap what a merge's own host put into it."""
        while local := [p for p in part.inputs if p.host == part.host and p in self._placed]:
            part = local[0]
        return self._swap(part)

    def _rehost(self, part: Tree) -> Edits:
        """Run the part's merge on the part's own host, or on one nearby."""
        merge = self._parent[part]
        host = part.host if self.random.random() < 0.6 else self._near(merge.host)
        if host == merge.host:
            return {}
        return self._moved(merge, host) or {merge: _Edit(host, merge.inputs)}

    def _moved(self, merge: Tree, host: int) -> Edits:
        """The merge, and those that follow it on its host, on another host."""
        edits: Edits = {}
        old_host = merge.host
        while merge.host == old_host and merge is not self._top:
            edits[merge] = _Edit(host, merge.inputs)
            merge = self._parent[merge]
        return edits

    def _lift(self, part: Tree) -> Edits:
        """Dissolve a merge into the one above, or move a part up by one merge."""
        merge = self._parent[part]
        if part.inputs and self.random.random() < 0.5:
            return {
                merge: _Edit(
                    merge.host, [*(p for p in merge.inputs if p is not part), *part.inputs]
                )
            }
        if (above := self._parent.get(merge)) is None:
            return {}
        return self._taken_out(part) | {above: _Edit(above.host, (*above.inputs, part))}

    def _is_whole(self, part: Tree) -> bool:
        return part is not self._top and (not part.inputs or part.inputs[0] not in self._placed)

    def _taken_out(self, part: Tree) -> Edits:
        merge = self._parent[part]
        return {merge: _Edit(merge.host, [p for p in merge.inputs if p is not part])}

    def _other(self, part: Tree) -> Tree | None:
        """A part on a nearby host, outside this one."""
        nearby = self._on_host.get(self._near(part.host))
        other = self.random.choice(nearby or self._travellers or self._parts)
        return None if self._is_under(other, part) else other

    def _near(self, host: int) -> int:
        if host not in self._nearest:
            distances = self._problem.router.distances_from(host)[self._hosts]
            shuffled = np.random.default_rng(host).random(len(distances))
            self._nearest[host] = self._hosts[np.lexsort((shuffled, distances))]
        rank = int((len(self._hosts) + 3) ** self.random.uniform(0, 1) * 0.999)
        return self._nearest[host].item(rank % len(self._hosts))

    def _is_under(self, part: Tree, ancestor: Tree) -> bool:
        while part is not ancestor and part.level < ancestor.level and part in self._parent:
            part = self._parent[part]
        return part is ancestor

    def _rebuild(self, edits: Edits) -> Tree:
        stale = set(edits)
        for merge in edits:
            while merge in self._parent and (merge := self._parent[merge]) not in stale:
                stale.add(merge)
        order = [self._top]
        for merge in order:
            order += [part for part in edits.get(merge, merge).inputs if part in stale]
        rebuilt: dict[Tree, Tree] = {}
        for merge in reversed(order):
            new = edits.get(merge, merge)
            rebuilt[merge] = self._problem.merge(new.host, [rebuilt.get(p, p) for p in new.inputs])
        return rebuilt[self._top]
