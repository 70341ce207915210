package expr

// Arities gives each function's least and greatest number of arguments.
func Arities() map[string][2]int {
	arities := map[string][2]int{}
	for _, table := range functionTables {
		for name, f := range table {
			arities[name] = [2]int{f.least, f.most}
		}
	}
	return arities
}
