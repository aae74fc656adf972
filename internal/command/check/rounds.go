package check

import (
	"fmt"
	"slices"
	"strings"
)

// plan is rounds of pairs of ranks. The pairs of a round run at the same time.
type plan [][][2]int

// partners is how many other nodes each is measured against, however many there are.
const partners = 4

// survey pairs each of n ranks with several others, near and far. Its rounds are spread over those of a round-robin tournament.
func survey(n int) (rounds plan) {
	circle := n - 1 + n%2 // an even number of ranks leaves one at the centre, and an odd number gives each a round off
	count := min(circle, partners)
	for i := range count {
		turn := i * circle / count
		var pairs [][2]int
		if circle < n {
			pairs = append(pairs, [2]int{turn, circle})
		}
		for k := 1; k <= circle/2; k++ {
			pairs = append(pairs, [2]int{(turn + k) % circle, (turn - k + circle) % circle})
		}
		rounds = append(rounds, pairs)
	}
	return rounds
}

// retest pairs each suspect with several of the other ranks, and to compare with, some of those with each other. Pairs that
// run together may slow each other, so both kinds get the same company. There must be at least two others, and no fewer than
// suspects.
func retest(suspects, others []int) (rounds plan) {
	const controls, mostRounds = 4, 9
	for i := range partners {
		shift := i * max(len(others)/partners, 1) % len(others)
		turned := slices.Concat(others[shift:], others[:shift])
		var pass plan
		for group := range slices.Chunk(suspects, max(len(others)-2, 1)) {
			var pairs [][2]int
			for k, suspect := range group {
				pairs = append(pairs, [2]int{suspect, turned[k]})
			}
			for k := len(group); k+1 < len(turned) && len(pairs) < len(group)+controls; k += 2 {
				pairs = append(pairs, [2]int{turned[k], turned[k+1]})
			}
			pass = append(pass, pairs)
		}
		if len(others) == 2 { // one is always busy with a suspect, so every pair runs alone
			pass = append(pass, [][2]int{{turned[0], turned[1]}})
		}
		if len(rounds)+len(pass) <= mostRounds {
			rounds = append(rounds, pass...)
		}
	}
	return rounds
}

func (p plan) pairs() [][2]int { return slices.Concat(p...) }

// String is the plan as the program reads it.
func (p plan) String() string {
	var text strings.Builder
	for round, pairs := range p {
		for _, pair := range pairs {
			fmt.Fprintln(&text, round, pair[0], pair[1])
		}
	}
	return text.String()
}
