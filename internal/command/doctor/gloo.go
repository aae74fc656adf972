package doctor

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/environ"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

const (
	gloo          = "gloo"
	glooInterface = "GLOO_SOCKET_IFNAME"
)

// findGloo returns the folder of PyTorch's libraries, in which Gloo is, or "".
func findGloo(env environ.Env) string { return pythonPackage(env, "torch/lib") }

func glooSettings(env environ.Env) []record.Setting {
	if value := env.Get(glooInterface); value != "" {
		return []record.Setting{{Name: glooInterface, Value: value, Source: record.FromEnvironment}}
	}
	return nil
}

// glooInterfaces follows PyTorch's ProcessGroupGloo: each interface in the variable, or else that of the first address of the
// host's name that is this node's, or else the loopback. It is nil if one that the variable names has no address.
func (s *selection) glooInterfaces() (taken []Interface) {
	find := func(test func(Interface) bool) bool {
		i := slices.IndexFunc(s.Interfaces, test)
		if i >= 0 {
			taken = append(taken, s.Interfaces[i])
		}
		return i >= 0
	}
	if list := s.setup.Value(glooInterface); len(list) > 1 {
		for _, name := range fabric.Split(list) {
			if !find(func(i Interface) bool { return i.Name == name }) {
				return nil
			}
		}
		return taken
	}
	if own := s.hostInterface(); own != nil {
		return []Interface{*own}
	}
	find(Interface.isLoopback)
	return taken
}

var glooPassesOver = advice.Says("link-slow", "Gloo passes over {detail}, which is on the fabric.",
	"Unless it is told otherwise it takes the interface of the host's name, which is usually the management network's.")

// predictGloo is about its transport over TCP, the only one that PyTorch's own builds have.
func predictGloo(f *Facts) Prediction {
	s := surveyAt(f, record.Single)
	s.setup.Library = library.Named(gloo).Advice
	s.pml = only(ncclSocket, record.PathTCP)
	known := f.Live && (f.HostAddresses != nil || s.setup.Value(glooInterface) != "")
	if interfaces := s.glooInterfaces(); known {
		s.pml[0].via = interfaceNames(interfaces)
		better := s.fabricInterface()
		switch {
		case interfaces == nil || slices.ContainsFunc(interfaces, Interface.isLoopback):
			s.pml = choose(nil)
			s.note(s.badInterface("Gloo", glooInterface, "", interfaces == nil))
		case better != "" && !s.onFabric(interfaces[0].Name):
			message := glooPassesOver.Fix(nameInterface(glooInterface+"=", better))
			s.note(obstacle{message: message, detail: better, concerns: always, settings: []string{glooInterface}})
		}
	}
	return s.socketPrediction(gloo, "Gloo")
}
