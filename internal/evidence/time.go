package evidence

// Own returns the seconds in which the thread did not have to wait for a processor.
func (t *Time) Own() float64 { return t.Wall - t.Queued }

// Asleep returns the seconds in which the thread neither ran nor wanted to.
func (t *Time) Asleep() float64 { return max(0, t.Own()-t.Running) }

// Share returns some seconds as a part of the thread's own time, from 0 to 1.
func (t *Time) Share(seconds float64) float64 {
	if t.Own() <= 0 {
		return 0
	}
	return max(0, min(1, seconds/t.Own()))
}

// ResentShare returns the part of the segments that were sent again, from 0 to 1.
func (s Segments) ResentShare() float64 {
	return float64(s.Retransmitted) / float64(max(1, s.Sent, s.Retransmitted))
}
