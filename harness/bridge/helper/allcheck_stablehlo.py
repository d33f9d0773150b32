"""The programs that XLA is given: one collective each, in StableHLO's text.

jax.lax has no product across devices, and scatters only sums. XLA has both, and compiles this text in a third of the time.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Collective = Literal["all_reduce", "reduce_scatter", "all_gather", "all_to_all", "collective_permute"]

ELEMENT_TYPES = {
    "int8": "i8",
    "uint8": "ui8",
    "int32": "i32",
    "uint32": "ui32",
    "int64": "i64",
    "uint64": "ui64",
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
    "bfloat16": "bf16",
    "float8_e4m3": "f8E4M3FN",
    "float8_e5m2": "f8E5M2",
}
COMBINERS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum", "avg": "add"}
# An average is divided in a type that holds any number of ranks.
DIVISION_TYPES = {"i8": "i32", "ui8": "ui32", "f16": "f32", "bf16": "f32", "f8E4M3FN": "f32", "f8E5M2": "f32"}


class Program(NamedTuple):
    """One collective among replicas. A permute has two, and goes from the first to the second."""

    collective: Collective
    replicas: int
    dtype: str
    # The number of elements in a block.
    length: int
    # It is empty unless the collective reduces.
    op: str = ""

    def input_blocks(self) -> int:
        return self.replicas if self.collective in ("reduce_scatter", "all_to_all") else 1

    def output_blocks(self) -> int:
        return self.replicas if self.collective in ("all_gather", "all_to_all") else 1


def text_of(program: Program) -> str:
    """Return a module whose function takes each replica's input as a flat tensor, and gives its output as one."""
    element = ELEMENT_TYPES[program.dtype]
    operand = f"tensor<{program.input_blocks() * program.length}x{element}>"
    result = f"tensor<{program.output_blocks() * program.length}x{element}>"
    region = combiner(element, program.op) if program.op else ""
    ending = division(program) if program.op == "avg" else f"return %output : {result}"
    return f"""
        module @{program.collective} attributes {{mhlo.num_replicas = {program.replicas} : i32, mhlo.num_partitions = 1 : i32}} {{
          func.func public @main(%input: {operand}) -> {result} {{
            %output = "stablehlo.{program.collective}"(%input) {region} {{{attributes(program)}}} : ({operand}) -> {result}
            {ending}
          }}
        }}"""


def attributes(program: Program) -> str:
    everyone = f"replica_groups = dense<[{list(range(program.replicas))}]> : tensor<1x{program.replicas}xi64>"
    return {
        "all_reduce": everyone,
        "reduce_scatter": f"{everyone}, scatter_dimension = 0",
        "all_gather": f"{everyone}, all_gather_dim = 0",
        "all_to_all": f"{everyone}, split_dimension = 0, concat_dimension = 0, split_count = {program.replicas}",
        "collective_permute": "source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>",
    }[program.collective]


def combiner(element: str, op: str) -> str:
    """Return the region by which a reduction combines two elements."""
    scalar = f"tensor<{element}>"
    return f"""({{
        ^bb0(%left: {scalar}, %right: {scalar}):
          %combined = stablehlo.{COMBINERS[op]} %left, %right : {scalar}
          stablehlo.return %combined : {scalar}
        }})"""


def division(program: Program) -> str:
    """Return the lines that end a function by dividing its %output, a sum, by the number of replicas."""
    element = ELEMENT_TYPES[program.dtype]
    wide_element = DIVISION_TYPES.get(element, element)
    narrow = f"tensor<{program.length}x{element}>"
    wide = f"tensor<{program.length}x{wide_element}>"
    replicas = float(program.replicas) if wide_element.startswith("f") else program.replicas
    return f"""
        %sum = stablehlo.convert %output : ({narrow}) -> {wide}
        %replicas = stablehlo.constant dense<{replicas}> : {wide}
        %quotient = stablehlo.divide %sum, %replicas : {wide}
        %average = stablehlo.convert %quotient : ({wide}) -> {narrow}
        return %average : {narrow}"""
