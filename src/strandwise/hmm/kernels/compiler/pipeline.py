"""Compiler pipelines that leave out the work that Numba repeats.

Numba optimises every function and makes machine code for it, and does both again in each caller.
Here a callee stays as LLVM's intermediate code, so that this happens once, in the kernel. If Numba
renames what is overridden here, it only does that work again.
"""

import gc
from typing import Any, ClassVar

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    is_compact = False

    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions if self.is_compact else ():
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)


class _CalleeLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelPipeline(Compiler):
    _library: Any = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.is_compact = hasattr(function, "is_compact")
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and frees few
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class CalleePipeline(KernelPipeline):
    _library = _CalleeLibrary
    _compiled: ClassVar[dict[Any, Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        """Numba asks again for each kind of caller, though a callee has options of its own."""
        variant = function, tuple(self.state.args), self.state.flags.forceinline
        if variant not in self._compiled:
            self._compiled[variant] = self._compile_callee(function)
        return self._compiled[variant]._replace(metadata={})  # each dispatcher writes in it

    def _compile_callee(self, function: Any) -> Any:
        # Numba files a function under its entry point, which must be a built-in of its own.
        key = object().__sizeof__
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        self.state.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)
