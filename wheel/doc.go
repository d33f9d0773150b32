// Package wheel has no code. Its folder describes the Python wheel, and its tests install that and run pytest with it.
package wheel
