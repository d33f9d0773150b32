package oracle

// Interval is the elements that a result may be, both ends included. If the ends are NaN, any NaN is right.
type Interval struct{ Low, High uint64 }

func exactly(element uint64) Interval { return Interval{Low: element, High: element} }

// IsExact reports whether both ends are the same element.
func (i Interval) IsExact() bool { return i.Low == i.High }

// around returns every finite float within the tolerance of want. A zero may have either sign.
func (f *Format) around(want, tolerance float64) Interval {
	limit := f.float(f.largest)
	interval := Interval{
		Low:  f.round(max(want-tolerance, -limit), upward),
		High: f.round(min(want+tolerance, limit), downward),
	}
	negativeZero := f.topBit()
	if interval.Low == 0 {
		interval.Low = negativeZero
	}
	if interval.High == negativeZero {
		interval.High = 0
	}
	return interval
}

// Holds reports whether the element is in the interval.
func (f *Format) Holds(interval Interval, element uint64) bool {
	if f.IsNaN(interval.Low) {
		return f.IsNaN(element)
	}
	return f.order(interval.Low) <= f.order(element) && f.order(element) <= f.order(interval.High)
}

// IntervalText returns "18" for an exact interval, and otherwise "1.5 to 1.75".
func (f *Format) IntervalText(interval Interval) string {
	if interval.IsExact() {
		return f.Text(interval.Low)
	}
	return f.Text(interval.Low) + " to " + f.Text(interval.High)
}
