"""Run the tracker on a generic processor, then compile its kernels' LLVM code for AArch64."""

import json
import re

from llvmlite import binding, ir
from numba.core.codegen import CPUCodeLibrary

import livedet
from livedet.cli.playing import warm_up
from livedet.simd.products import CHOICES, I8, I32, I64, Column, Footprint, emit_tile


def assembly(code):
    module = binding.parse_assembly(re.sub(r"^target .*$", "", code, flags=re.MULTILINE))
    target = binding.Target.from_triple("aarch64-unknown-linux-gnu")
    return target.create_target_machine(features="+neon").emit_assembly(module)


def dot_product_tile():
    module = ir.Module()
    pointer = I32.as_pointer()
    signature = ir.FunctionType(ir.VectorType(I32, 16), [I8.as_pointer(), pointer, I64])
    function = ir.Function(module, signature, "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    source, weights, count = function.args
    using = next(choice for choice in CHOICES if choice.name == "NEON dot")
    sites = [builder.gep(source, [I64(64 * i)]) for i in range(8)]
    footprint = Footprint(count, count, count)
    total, *others = emit_tile(builder, using, sites, [Column(weights, weights)], footprint)
    for other in others:
        total = builder.xor(total, other)
    builder.ret(total)
    return str(module)


binding.initialize_all_targets()
binding.initialize_all_asmprinters()
written = []
add_module = CPUCodeLibrary.add_ir_module


def record(library, module):
    written.append(str(module))
    add_module(library, module)


CPUCodeLibrary.add_ir_module = record
warm_up(livedet.Detector())
ours = [code for code in written if re.search(r"^define .*@\"?_ZN7livedet", code, re.MULTILINE)]
compiled = [assembly(code) for code in ours]
print(json.dumps({"kernels": len(compiled), "sdot": assembly(dot_product_tile()).count("sdot")}))
