package scan

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
)

// gpuErrors are the words of cudaGetErrorString and hipGetErrorString, which several libraries pass on.
var gpuErrors = []Entry{
	{Pattern: "out of memory", Kind: evidence.GPUFailed, Reason: evidence.NoMemory},
	{Pattern: "invalid device ordinal", Kind: evidence.GPUFailed, Reason: evidence.NoDevice},
	{Pattern: "capable device is detected", Kind: evidence.GPUFailed, Reason: evidence.NoDevice},
	{Pattern: "busy or unavailable", Kind: evidence.GPUFailed, Reason: evidence.SharedGPU},
	{Pattern: "illegal memory access", Kind: evidence.GPUFailed, Reason: evidence.BadAddress},
	{Pattern: "device-side assert", Kind: evidence.GPUFailed, Reason: evidence.BadAddress},
	{Pattern: "driver version is insufficient", Kind: evidence.GPUFailed, Reason: evidence.Mismatch},
	{Pattern: "no kernel image", Kind: evidence.GPUFailed, Reason: evidence.Mismatch},
	{Pattern: "uncorrectable", Kind: evidence.GPUFailed, Reason: evidence.Broken},
}

// GPUError returns the clue for a message that quotes an error of the GPU's runtime.
func GPUError(m Message) evidence.Clue { return m.Among(gpuErrors, evidence.GPUFailed) }

// SocketError returns the clue for a message that quotes the error of an established TCP connection.
func SocketError(m Message) evidence.Clue {
	if errno := m.Errno(); strings.HasSuffix(errno, "timed out") || errno == "No route to host" {
		return m.Clue(evidence.PeerTimeout, evidence.OverSockets)
	}
	return m.Clue(evidence.Echo, "")
}

// ContainsAny reports whether a text has one of some parts.
func ContainsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
