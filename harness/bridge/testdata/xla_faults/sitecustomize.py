"""Stand before XLA's compiler: plant the fault that PLANTED_FAULT names in each program, and add a line to the file COMPILATIONS for each."""

import os
import re
from typing import Any

from jaxlib._jax import Client

compile_and_load = Client.compile_and_load


def zero_last_element(ending: re.Match[str]) -> str:
    length = int(ending["length"])
    element = ending["element"]
    whole = f"tensor<{length}x{element}>"
    kept = f"tensor<{length - 1}x{element}>"
    return f"""
        %zero = stablehlo.constant dense<{"0.0" if "f" in element else "0"}> : tensor<{element}>
        %kept = stablehlo.slice %output [0:{length - 1}] : ({whole}) -> {kept}
        %spoilt = stablehlo.pad %kept, %zero, low = [0], high = [1], interior = [0] : ({kept}, tensor<{element}>) -> {whole}
        return %spoilt : {whole}"""


def with_fault(text: str) -> str:
    fault = os.environ.get("PLANTED_FAULT")
    if fault == "min-for-max":
        return text.replace("stablehlo.maximum", "stablehlo.minimum")
    if fault == "tail":
        return re.sub(r"return %output : tensor<(?P<length>\d+)x(?P<element>\w+)>", zero_last_element, text)
    return text


def compile_with_fault(client: Client, text: str, *rest: Any) -> Any:
    with open(os.environ.get("COMPILATIONS", os.devnull), "a") as compilations:
        compilations.write(re.findall(r"@main\((.*)\) ->", text)[0] + "\n")
    return compile_and_load(client, with_fault(text), *rest)


Client.compile_and_load = compile_with_fault
