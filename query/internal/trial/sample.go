// Package trial has the statistics of an experiment. It does no I/O, and docs/use/experiments.md gives its methods.
package trial

// Outcome is what one person did. A goal is the sum of Amount over the sum of Base, so Base is 1 for a goal that is a
// mean over people, and for a rate such as clicks over searches it is the person's searches.
type Outcome struct {
	Amount, Base float64
	// These are the same for a time before the person was exposed.
	EarlierAmount, EarlierBase float64
}

// terms has a number for each field of an Outcome, in their order.
type terms [4]float64

func (a terms) dot(b terms) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3] }

// Sample sums up the outcomes of one variant. The zero Sample has none.
type Sample struct {
	people float64
	// These count those with a base, with an amount, and with an earlier amount.
	based, active, earlierActive float64
	mean                         terms
	// moments are the sums of the products of the distances from mean.
	moments [4]terms
}

// Add counts one more person.
func (s *Sample) Add(o Outcome) {
	if s.people++; o.Amount != 0 {
		s.active++
	}
	if o.Base != 0 {
		s.based++
	}
	if o.EarlierAmount != 0 {
		s.earlierActive++
	}
	values, before := terms{o.Amount, o.Base, o.EarlierAmount, o.EarlierBase}, s.mean
	for i, v := range values {
		s.mean[i] += (v - before[i]) / s.people
	}
	for i := range values {
		for j := range values {
			s.moments[i][j] += (values[i] - before[i]) * (values[j] - s.mean[j])
		}
	}
}

// Value returns the goal's, unless nobody has a base.
func (s *Sample) Value() (value float64, ok bool) { return s.mean[0] / s.mean[1], s.mean[1] > 0 }

// scatter returns the sum of the products of two weighted sums of each person's terms, about their means.
func (s *Sample) scatter(a, b terms) (sum float64) {
	for i, row := range s.moments {
		sum += a[i] * row.dot(b)
	}
	return sum
}

// influence weighs a person's terms by how far they move Value, which is the delta method.
func (s *Sample) influence() terms { return terms{1 / s.mean[1], -s.mean[0] / s.mean[1] / s.mean[1]} }

// variance returns that of one person's weighted terms. What is left of it after cancelling is no variance, but rounding.
func (s *Sample) variance(weights terms) float64 {
	sum, size := s.scatter(weights, weights), 0.0
	for i, w := range weights {
		size += w * w * s.moments[i][i]
	}
	if sum <= size*1e-9 {
		return 0
	}
	return sum / (s.people - 1)
}

func (s *Sample) measurable() bool { return s.based > 1 }
