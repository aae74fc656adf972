package evidence

import (
	"testing"

	"github.com/goccy/go-json"
)

func TestCluesOfEarlierReleasesKeepTheirMeaning(t *testing.T) {
	for stored, want := range map[string]Clue{
		`{"kind":"run-failed","reason":"aborted","subject":"1","detail":"9"}`: {Kind: RunFailed, Reason: Aborted, Ranks: "1", ExitCode: 9},
		`{"kind":"run-failed","reason":"signal","detail":"9","host":"n2"}`:    {Kind: RunFailed, Reason: Signal, Signal: 9, Host: "n2"},
		`{"kind":"lane","subject":"rc_mlx5","text":"t","library":"ucx"}`:      {Kind: NetworkLane, Component: "rc_mlx5", Text: "t", Library: "ucx"},
		`{"kind":"nccl-network","subject":"ib","detail":"mlx5_0:1"}`:          {Kind: NetworkChosen, Component: "ib", Device: "mlx5_0:1"},
		`{"kind":"link-failed","subject":"mlx5_0:1"}`:                         {Kind: PeerTimeout, Device: "mlx5_0:1"},
		`{"kind":"no-cpc","subject":"rxe0:1","detail":"udcm"}`:                {Kind: NoCPC, Device: "rxe0:1", Others: "udcm"},
		`{"kind":"component-missing","subject":"ucx","detail":"pml"}`:         {Kind: ComponentMissing, Component: "ucx", Framework: "pml"},
		`{"kind":"connect-failed","subject":"10.0.0.2","detail":"ucx"}`:       {Kind: ConnectFailed, Peer: "10.0.0.2", Library: "ucx"},
		`{"kind":"connect-failed","detail":"wrong peer"}`:                     {Kind: ConnectFailed, Reason: WrongPeer},
		`{"kind":"ucx-declined","subject":"transports"}`:                      {Kind: UCXDeclined, Reason: NoTransport},
		`{"kind":"ucx-device-missing","subject":"rc","detail":"UCX_TLS"}`:     {Kind: DeviceMissing, Reason: NoTransport, Component: "rc"},
		`{"kind":"fabric-failed","detail":"libibverbs"}`:                      {Kind: FabricFailed, Component: "verbs"},
		`{"kind":"window-failed","subject":"allocate","detail":"WIN"}`:        {Kind: WindowFailed, Reason: NoOSC},
		`{"kind":"window-failed","subject":"fence","detail":"WIN"}`:           {Kind: WindowFailed},
		`{"kind":"peer-timeout","device":"mlx5_0:1","peer":"n2","order":7}`:   {Kind: PeerTimeout, Device: "mlx5_0:1", Peer: "n2", Order: 7},
	} {
		var got Clue
		if err := json.Unmarshal([]byte(stored), &got); err != nil || got != want {
			t.Errorf("%s: got %+v (%v)", stored, got, err)
		}
	}
}
