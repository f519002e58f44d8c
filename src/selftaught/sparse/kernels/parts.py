"""A lighter compiler for the parts of a kernel, which never run but inside it.

Left to itself, Numba optimises each step alone and again in each caller up the chain. It also unrolls
and vectorises loops that are short and made of vectors already. Both slow the first call.
"""

from typing import Any

from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from selftaught.sparse.kernels.lanes import emit_plain_loops


class _PlainLower(Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        emit_plain_loops(self.function)
        if "alwaysinline" in self.function.attributes:  # it is optimised in the end, as a piece of its caller
            self.library._optimize_final_module = lambda: None


@register_pass(mutates_CFG=True, analysis_only=False)
class _PlainLowering(NativeLowering):
    _name = "selftaught_plain_lowering"
    lowering_class = _PlainLower


class PartCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(_PlainLowering if kind is NativeLowering else kind, name) for kind, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]
