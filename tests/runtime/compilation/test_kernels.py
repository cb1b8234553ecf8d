"""Counts by hand, on a program written by hand."""

from zerojax.runtime.compilation import hlo, kernels

PROGRAM = """HloModule by_hand

%rows (tree: f32[8,5,10], index: s32[8,2]) -> f32[8,10] {
  %tree = f32[8,5,10]{2,1,0} parameter(0)
  %index = s32[8,2]{1,0} parameter(1)
  %row = f32[8,10]{1,0} gather(%tree, %index), offset_dims={1}
  ROOT %twice = f32[8,10]{1,0} add(%row, %row)
}

%level (x: f32[8,5,10]) -> f32[8,5,10] {
  %x = f32[8,5,10]{2,1,0} parameter(0)
  ROOT %copy = f32[8,5,10]{2,1,0} copy(%x)
}

%goes_on (x: f32[8,5,10]) -> pred[] {
  %x = f32[8,5,10]{2,1,0} parameter(0)
  ROOT %first = pred[] slice(%x), slice={[0:1]}
}

%simulate (carry: (f32[8,5,10], s32[8,2])) -> (f32[8,5,10], s32[8,2]) {
  %carry = (f32[8,5,10]{2,1,0}, /*index=1*/s32[8,2]{1,0}) parameter(0)
  %t = f32[8,5,10]{2,1,0} get-tuple-element(%carry), index=0
  %i = s32[8,2]{1,0} get-tuple-element(%carry), index=1
  %read = f32[8,10]{1,0} fusion(%t, %i), kind=kLoop, calls=%rows
  %write = f32[8,5,10]{2,1,0} scatter(%t, %i, %read), to_apply=%level
  %climb = f32[8,5,10]{2,1,0} while(%write), condition=%goes_on, body=%level
  ROOT %next = (f32[8,5,10]{2,1,0}, s32[8,2]{1,0}) tuple(%climb, %i)
}

ENTRY %main (start: (f32[8,5,10], s32[8,2])) -> (f32[8,5,10], s32[8,2]) {
  %start = (f32[8,5,10]{2,1,0}, s32[8,2]{1,0}) parameter(0)
  ROOT %all = (f32[8,5,10], s32[8,2]) while(%start), condition=%goes_on, body=%simulate, \
metadata={op_name="jit(f)/search/while"}, backend_config={"known_trip_count":{"n":"4"}}
}
"""


def test_only_the_rows_of_a_gather_and_a_scatter_move():
    module, rows, index, tree = hlo.parse(PROGRAM), 8 * 10 * 4, 8 * 2 * 4, 8 * 5 * 10 * 4
    moved = 2 * (2 * rows + index) + 2 * tree + 4 + 1
    assert kernels.of_simulation(module, "search", 4) == {
        "kernels": 4,
        "bytes_moved": moved,
        "data_dependent_loops": 1,
        "branches": 0,
        "tree_copies": 1,
    }
    assert kernels.count(module, "main") == (16, 4 * moved, 1, 0)
    assert kernels.count(module, "main", without="search") == (0, 0, 0, 0)
    assert kernels.of_trip(module, "updates") is None
