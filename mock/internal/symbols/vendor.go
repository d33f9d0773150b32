package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vendor is what NVIDIA's libraries and headers name. The functions are those of any installed release, sorted.
type vendor struct {
	driver, runtime, nvml, nccl []string
	entryPoints                 []entryPoint
	// The enumerations are the newest release's, in its order.
	driverResults, runtimeErrors, nvmlResults []constant
	driverAttributes, runtimeAttributes       []constant
}

// constant is a member of an enumeration.
type constant struct {
	name  string
	value int
}

func readVendor(components string) (vendor, error) {
	const (
		anyCUDA = "cuda*/targets/*/"
		newest  = "cuda-13/targets/*/include/"
	)
	r := reader{folder: components}
	driverHeader := r.text(newest + "cuda.h")
	runtimeHeader := r.text(newest + "driver_types.h")
	v := vendor{
		driver:            r.functions(anyCUDA + "lib/stubs/libcuda.so"),
		runtime:           r.functions(anyCUDA + "lib/libcudart.so"),
		nvml:              r.functions(anyCUDA + "lib/stubs/libnvidia-ml.so"),
		nccl:              r.functions("nccl-2.32/lib/libnccl.so.2"),
		driverResults:     constants(driverHeader, `CUDA_SUCCESS|CUDA_ERROR_\w+`),
		runtimeErrors:     constants(runtimeHeader, `cudaSuccess|cudaError\w+`),
		nvmlResults:       constants(r.text(newest+"nvml.h"), `NVML_SUCCESS|NVML_ERROR_\w+`),
		driverAttributes:  constants(driverHeader, `CU_DEVICE_ATTRIBUTE_\w+`),
		runtimeAttributes: constants(runtimeHeader, `cudaDevAttr\w+`),
	}
	typedefs := r.text(anyCUDA + "include/cuda*Typedefs.h")
	if r.err != nil {
		return vendor{}, r.err
	}
	var err error
	v.entryPoints, err = entryPoints(v.driver, typedefs)
	return v, err
}

// reader reads the files that match patterns within a folder, and collects its errors.
type reader struct {
	folder string
	err    error
}

func (r *reader) paths(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(r.folder, pattern)) // a bad pattern matches nothing
	if len(paths) == 0 {
		r.err = errors.Join(r.err, fmt.Errorf("%s has no %s: run .ci/install", r.folder, pattern))
	}
	return paths
}

// text returns the files, one after another.
func (r *reader) text(pattern string) string {
	var all strings.Builder
	for _, path := range r.paths(pattern) {
		text, err := os.ReadFile(path)
		r.err = errors.Join(r.err, err)
		all.Write(text)
	}
	return all.String()
}

// functions returns the functions that any of the libraries exports, sorted.
func (r *reader) functions(pattern string) []string {
	var all []string
	for _, path := range r.paths(pattern) {
		names, err := exportedFunctions(path)
		r.err = errors.Join(r.err, err)
		all = append(all, names...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func exportedFunctions(path string) ([]string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	var names []string
	for _, symbol := range symbols {
		isFunction := symbol.Section != elf.SHN_UNDEF && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC
		if isFunction && !slices.Contains([]string{"_init", "_fini"}, symbol.Name) {
			names = append(names, symbol.Name)
		}
	}
	return names, err
}

// constants returns the members of enumerations whose names match the pattern, and whose values are decimal numbers.
func constants(header, pattern string) []constant {
	var found []constant
	for _, match := range regexp.MustCompile(`(?m)^\s*(`+pattern+`)\s*=\s*(\d+)\b`).FindAllStringSubmatch(header, -1) {
		value, _ := strconv.Atoi(match[2]) // it is digits
		member := constant{name: match[1], value: value}
		if !slices.Contains(found, member) {
			found = append(found, member)
		}
	}
	return found
}
