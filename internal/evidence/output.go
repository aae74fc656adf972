package evidence

// Output is what the job's output and error files showed. Only the node that ran the batch script has it.
type Output struct {
	Writers []Writer `json:"writers"`
}

// Writer is one process that wrote to them, or the messages about one host that no process signed.
type Writer struct {
	Host     string `json:"host,omitempty"`
	PID      int    `json:"pid,omitempty"`
	Rank     *int   `json:"rank,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
	Facts    Facts  `json:"facts"`
}
