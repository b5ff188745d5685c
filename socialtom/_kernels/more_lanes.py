"""Two more instructions on `lanes`: a number for each lane from a table, and the square root."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from socialtom._kernels.lanes import LANES, LanesType, built_in, instruction


@instruction
def gather(context: Any, table: Any, places: Any, run: Any) -> Any:
    """`table[places[k]]` for each k of one run, in flat and contiguous arrays.

    To store the numbers one by one and load them as a run takes several times as long.
    """

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers, which = (
            target.make_array(kind)(target, builder, value).data
            for kind, value in zip((table, places), arguments, strict=False)
        )
        first = builder.mul(arguments[2], arguments[2].type(LANES))
        found = target.get_value_type(signature.return_type)(ir.Undefined)
        for lane in range(LANES):
            place = builder.load(builder.gep(which, [builder.add(first, first.type(lane))]))
            number = builder.load(builder.gep(numbers, [place]))
            found = builder.insert_element(found, number, cgutils.int32_t(lane))
        return found

    is_flat = all(each.is_c_contig and each.ndim == 1 for each in (table, places))
    return (LanesType(table.dtype)(table, places, run), build) if is_flat else None


@instruction
def square_root(context: Any, x: Any) -> Any:
    """Of each lane."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return built_in(builder, "sqrt", *arguments)

    return x(x), build
