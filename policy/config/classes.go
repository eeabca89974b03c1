package config

// classNames holds the names in the order of the classes' bits.
var classNames = []string{"batch", "interactive", "grid", "reservations"}

// jobClasses is classNames without Reserved.
var jobClasses = classNames[:3]

// String names the classes as the file does: "batch and grid".
func (c Classes) String() string {
	if c == 0 {
		return "none"
	}
	return sentence(c.pick(classNames), "and")
}

// pick returns those of words, one for each class, that stand for a class in c.
func (c Classes) pick(words []string) []string {
	var picked []string
	for i, word := range words {
		if c.Has(1 << i) {
			picked = append(picked, word)
		}
	}
	return picked
}

func (r *reader) classes(f field, names []string) Classes {
	var set Classes
	for _, word := range r.words(f) {
		if i := r.choice(word, names); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}
