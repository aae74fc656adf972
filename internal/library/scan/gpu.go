package scan

import "jobwire/internal/evidence"

// gpuErrors are the words of cudaGetErrorString and hipGetErrorString, which several libraries pass on.
var gpuErrors = []struct {
	words  string
	reason evidence.Reason
}{
	{"out of memory", evidence.NoMemory},
	{"invalid device ordinal", evidence.NoDevice},
	{"capable device is detected", evidence.NoDevice},
	{"busy or unavailable", evidence.SharedGPU},
	{"illegal memory access", evidence.BadAddress},
	{"device-side assert", evidence.BadAddress},
	{"driver version is insufficient", evidence.Mismatch},
	{"no kernel image", evidence.Mismatch},
	{"uncorrectable", evidence.Broken},
}

// GPUError returns the clue for a message that quotes an error of the GPU's runtime.
func GPUError(m Message) evidence.Clue {
	for _, e := range gpuErrors {
		if _, found := m.Find(e.words); found {
			return m.Clue(evidence.GPUFailed, e.reason)
		}
	}
	return m.Clue(evidence.GPUFailed, "")
}
