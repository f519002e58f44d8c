"""Where the lasso's kernel gets the products of atoms: from a Gram matrix, or through a signal's mask.

Both kinds have the same five methods:

- `of_signal(row)` gives the products as that signal sees them.
- `fill_column(active, size, atom)` leaves the atom's products with the active ones in
  `right_side`, and returns its product with itself.
- `expect(active, size, atom)` says that `fill_column` is soon to be called.
- `fill_shares(active, size)` leaves the code's share of each active atom's correlation in `right_side`.
- `explained(active, size)` describes the code's share of every atom's correlation, as `Terms`.
"""

from typing import NamedTuple

from selftaught.sparse.coding.active_set import ActiveSet, dot
from selftaught.sparse.kernels.jit import method, step
from selftaught.sparse.kernels.lanes import gather, load, splat, store
from selftaught.sparse.kernels.pointers import Pointer, prefetch, shifted


class Terms(NamedTuple):
    """A weighted sum of some rows of a float32 table."""

    table32: Pointer
    rows: Pointer
    weights: Pointer
    n_terms: int


class GramProducts(NamedTuple):
    gram: Pointer  # (width, width)
    gram32: Pointer  # the same, as a `float32_table`
    width: int
    stride: int  # from one signal's matrices to the next's; zero if all share them

    @method
    def of_signal(self, row: int) -> "GramProducts":
        offset = row * self.stride
        return GramProducts(shifted(self.gram, offset), shifted(self.gram32, offset), self.width, self.stride)

    @method
    def fill_column(self, active: ActiveSet, size: int, atom: int) -> float:
        row = shifted(self.gram, atom * self.width)
        for at in range(0, size, 8):
            store(active.right_side, at, gather(row, active.atoms, at))
        return row[atom]

    @method
    def expect(self, active: ActiveSet, size: int, atom: int) -> None:
        for i in range(size):
            prefetch(self.gram, atom * self.width + active.atoms[i])

    @method
    def fill_shares(self, active: ActiveSet, size: int) -> None:
        for at in range(0, size, 8):
            shares = splat(0.0)
            for i in range(size):
                row = shifted(self.gram, active.atoms[i] * self.width)
                shares = shares + splat(active.values[i]) * gather(row, active.atoms, at)
            store(active.right_side, at, shares)

    @method
    def explained(self, active: ActiveSet, size: int) -> Terms:
        return Terms(self.gram32, active.atoms, active.values, size)


class MaskedProducts(NamedTuple):
    """Each signal would need a Gram matrix of its own, so only the entries that matter are worked out."""

    atoms: Pointer  # (width, depth)
    columns32: Pointer  # (depth, width), as a `float32_table`
    ridges: Pointer  # (width,): what the L2 term adds to each atom's product with itself
    masks: Pointer  # (n_signals, depth): one where a value is known, and zero elsewhere
    known: Pointer  # (depth,): the features that this signal has
    scratch: Pointer  # (depth,)
    depth: int  # the number of features, padded
    n_known: int

    @method
    def of_signal(self, row: int) -> "MaskedProducts":
        mask, n_known = shifted(self.masks, row * self.depth), 0
        for feature in range(self.depth):
            self.known[n_known] = feature
            n_known += mask[feature] > 0
        return MaskedProducts(
            self.atoms, self.columns32, self.ridges, mask, self.known, self.scratch, self.depth, n_known
        )

    @method
    def fill_column(self, active: ActiveSet, size: int, atom: int) -> float:
        masked, depth = self.scratch, self.depth
        for at in range(0, depth, 8):
            store(masked, at, load(self.masks, at) * load(self.atoms, atom * depth + at))
        for i in range(size):
            ridge = self.ridges[atom] if active.atoms[i] == atom else 0.0
            active.right_side[i] = dot(masked, shifted(self.atoms, active.atoms[i] * depth), depth) + ridge
        return dot(masked, masked, depth) + self.ridges[atom]

    @method
    def expect(self, active: ActiveSet, size: int, atom: int) -> None:
        """The active atoms are in the cache already."""

    @method
    def fill_shares(self, active: ActiveSet, size: int) -> None:
        rebuilt = _rebuild(self, active, size)
        for i in range(size):
            atom = active.atoms[i]
            share = dot(rebuilt, shifted(self.atoms, atom * self.depth), self.depth)
            active.right_side[i] = share + self.ridges[atom] * active.values[i]

    @method
    def explained(self, active: ActiveSet, size: int) -> Terms:
        rebuilt = _rebuild(self, active, size)
        for i in range(self.n_known):
            rebuilt[i] = rebuilt[self.known[i]]
        return Terms(self.columns32, self.known, rebuilt, self.n_known if size else size)


@step
def _rebuild(products: MaskedProducts, active: ActiveSet, size: int) -> Pointer:
    """The code's reconstruction of the known values, with zeros for the others."""
    for at in range(0, products.depth, 8):
        sums = splat(0.0)
        for i in range(size):
            sums = sums + splat(active.values[i]) * load(products.atoms, active.atoms[i] * products.depth + at)
        store(products.scratch, at, sums * load(products.masks, at))
    return products.scratch
