package partition

// By returns the items in groups that have the same key, in the order in which the keys first appear. Each group keeps its items' order.
func By[T any, K comparable](items []T, keyOf func(T) K) [][]T {
	var groups [][]T
	indices := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		index, isSeen := indices[key]
		if !isSeen {
			index = len(groups)
			indices[key] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], item)
	}
	return groups
}
