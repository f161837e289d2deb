"""A queue of table rows, most urgent first, in which a row stands at most once."""

from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import IntVector, Struct, Vector


class Heap(Struct):
    size: int
    rows: IntVector
    priorities: Vector  # in the order of `rows`
    places: IntVector  # for each row: its place in `rows`, or -1


@inlined
def _put(heap: Heap, place: int, row: int, priority: float) -> None:
    heap.rows[place], heap.priorities[place], heap.places[row] = row, priority, place


@kernel
def push(heap: Heap, row: int, priority: float) -> None:
    """Queue the row, or raise its priority."""
    place = heap.places[row]
    if place < 0:
        place = heap.size
        heap.size += 1
    elif heap.priorities[place] >= priority:
        return
    while place and heap.priorities[(place - 1) >> 1] < priority:
        parent = (place - 1) >> 1
        _put(heap, place, heap.rows[parent], heap.priorities[parent])
        place = parent
    _put(heap, place, row, priority)


@kernel
def pop(heap: Heap) -> int:
    top = heap.rows[0]
    heap.size -= 1
    row, priority, place = heap.rows[heap.size], heap.priorities[heap.size], 0
    while 2 * place + 1 < heap.size:
        child = 2 * place + 1
        child += child + 1 < heap.size and heap.priorities[child + 1] > heap.priorities[child]
        if heap.priorities[child] <= priority:
            break
        _put(heap, place, heap.rows[child], heap.priorities[child])
        place = child
    _put(heap, place, row, priority)
    heap.places[top] = -1
    return int(top)
