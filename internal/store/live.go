package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jobwire/internal/evidence"
)

// live is the purpose of the private folders that hold the node reports of running jobs.
const live = "live"

func (s *Store) liveFolder(cluster string, rawID uint32, attempt int, uid uint32) (string, error) {
	if err := CheckName("cluster", cluster); err != nil {
		return "", err
	}
	folder, err := s.privateFolder(cluster, live, uid)
	return filepath.Join(folder, fmt.Sprintf("%d-%d", rawID, attempt)), err
}

// PutLive replaces the encoded report of one node of a running job. The caller is store_user.
func (s *Store) PutLive(job evidence.Job, nodeName string, report []byte) error {
	if err := cmp.Or(CheckName("node", nodeName), s.prepareKeys()); err != nil {
		return err
	}
	folder, err := s.liveFolder(job.Cluster, job.RawID, job.Attempt, job.UID)
	if err != nil {
		return err
	}
	packed, err := pack(nodeName, report, nil)
	if err != nil {
		return err
	}
	return s.replace(job.Cluster, filepath.Join(folder, nodeName+".zip"), packed, readable)
}

// liveNodes returns the nodes that have a report in a live folder.
func liveNodes(folder string) (nodes []*node, err error) {
	entries, err := os.ReadDir(folder)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".zip"); ok {
			nodes = append(nodes, &node{name: name, delivery: filepath.Join(folder, e.Name())})
		}
	}
	return nodes, unlessAbsent(err)
}

// Live returns the latest reports of a running job, to its user, admin_group and store_user. One that cannot be read is left out.
func (s *Store) Live(cluster string, rawID uint32, attempt int, uid uint32) ([]evidence.Report, error) {
	folder, err := s.liveFolder(cluster, rawID, attempt, uid)
	switch {
	case errors.Is(err, errNoKey) && int(uid) == os.Geteuid(): // no node has published yet
		return nil, nil
	case errors.Is(err, errNoKey):
		return nil, s.hint(fmt.Errorf("a running job is private to its owner and the administrators: %w", os.ErrPermission))
	case err != nil:
		return nil, err
	}
	nodes, err := liveNodes(folder)
	var reports []evidence.Report
	for _, n := range nodes {
		if r, err := n.decode(evidence.Read); err == nil {
			reports = append(reports, r)
		}
	}
	return reports, s.unreadable(err)
}

// DiscardLive removes what an attempt published while it ran.
func (s *Store) DiscardLive(k Key, uid uint32) error {
	folder, err := s.liveFolder(k.Cluster, k.RawID, k.Attempt, uid)
	if errors.Is(err, errNoKey) { // nothing was ever published
		return nil
	} else if err != nil {
		return err
	}
	return os.RemoveAll(folder)
}
