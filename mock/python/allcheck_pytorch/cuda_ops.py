"""Ops that have a kernel only for CUDA, made of others."""

from __future__ import annotations


def install() -> None:
    pass
