package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// family is the versions of one driver function, either for the legacy default stream or for the per-thread one.
type family struct {
	// base is the name that cuGetProcAddress takes, as in "cuMemAlloc".
	base        string
	isPerThread bool
}

// entryPoint is what cuGetProcAddress gives for a family, from a CUDA release on.
type entryPoint struct {
	family
	release int
	symbol  string
}

var (
	// typedefName matches "*PFN_cuMemcpyHtoD_v7000_ptds)".
	typedefName = regexp.MustCompile(`\*\s*PFN_(\w+?)_v(\d{4,})(_ptds|_ptsz)?\)`)
	// symbolName matches "cuMemcpyHtoD_v2_ptds".
	symbolName = regexp.MustCompile(`^(\w+?)(?:_v(\d+))?(_ptds|_ptsz)?$`)
)

// entryPoints pairs each family's symbols, in the order of their versions, with the releases that its typedefs name.
// The result is sorted by base name and then by release. A family that lacks either is left out.
func entryPoints(symbols []string, typedefs string) ([]entryPoint, error) {
	releases := map[family][]int{}
	for _, match := range typedefName.FindAllStringSubmatch(typedefs, -1) {
		key := family{base: match[1], isPerThread: match[3] != ""}
		release, _ := strconv.Atoi(match[2]) // it is digits
		if !slices.Contains(releases[key], release) {
			releases[key] = append(releases[key], release)
		}
	}
	versions := map[family]map[int]string{}
	for _, symbol := range symbols {
		match := symbolName.FindStringSubmatch(symbol)
		key := family{base: match[1], isPerThread: match[3] != ""}
		if len(releases[key]) == 0 {
			continue
		}
		if versions[key] == nil {
			versions[key] = map[int]string{}
		}
		version, _ := strconv.Atoi(cmp.Or(match[2], "1")) // it is digits
		versions[key][version] = symbol
	}

	var points []entryPoint
	for key, byVersion := range versions {
		if len(byVersion) != len(releases[key]) {
			return nil, fmt.Errorf("%s has %d symbols, but typedefs for the releases %v", key.base, len(byVersion), releases[key])
		}
		slices.Sort(releases[key])
		for i, version := range slices.Sorted(maps.Keys(byVersion)) {
			points = append(points, entryPoint{family: key, release: releases[key][i], symbol: byVersion[version]})
		}
	}
	slices.SortFunc(points, func(a, b entryPoint) int {
		return cmp.Or(cmp.Compare(a.base, b.base), cmp.Compare(a.release, b.release), cmp.Compare(a.symbol, b.symbol))
	})
	return points, nil
}
