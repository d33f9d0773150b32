"""allcheck's plug-in for pytest. docs/pytest.md is its manual, and plugin.py its entry point.

PYTEST_DONT_REWRITE: a rank imports this package before it starts pytest.
"""
