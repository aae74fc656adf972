//go:build lab

package lab

import (
	"strings"
	"testing"
)

// The mail program keeps each mail in a file, with its arguments as the first line. A site's own MailProg, which like smail pipes
// a text of its own to the mail command, serves the jobs named "site".
var mailSetup = `install -D ` + Quote(Repo("contrib/mail/mail-prog")) + ` /etc/jobwire/mail-prog
	install -d -o slurm /var/lib/mails
	install /dev/stdin /usr/bin/mail <<-'END'
		#!/bin/sh
		file=$(mktemp /var/lib/mails/.XXXXXX); { echo "$*"; cat; } >$file; mv $file /var/lib/mails/${file##*.}
	END
	install /dev/stdin /etc/slurm/site-mail <<-'END'
		#!/bin/sh
		[ "$SLURM_JOB_NAME" = site ] || exec /etc/jobwire/mail-prog "$@"
		echo "CPU Efficiency: 99%" | /etc/jobwire/mail-prog -s "lab $2" "$3"
	END
	sed -i 's|^MailProg=.*|MailProg=/etc/slurm/site-mail|' /etc/slurm/slurm.conf`

func TestMail(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Hooks: true, Nodes: 2, Setup: mailSetup + "\nsed -i s/^patience=30/patience=100/ /etc/jobwire/mail-prog"})
	await := func(t *testing.T, subject string, want ...string) string {
		t.Helper()
		var files string
		Eventually(t, "the mail "+subject, func() bool {
			files = c.Run(t, "head", "grep -ls -- "+Quote("^-s .*"+subject)+" /var/lib/mails/* || true")
			return files != ""
		})
		mail := c.Run(t, "head", "cat "+strings.Join(strings.Fields(files), " "))
		for _, text := range want {
			if strings.Count(mail, text) != 1 {
				t.Errorf("%q is not once in\n%s", text, mail)
			}
		}
		return mail
	}
	plain := func(t *testing.T, subject string) {
		t.Helper()
		if mail := await(t, subject, " alice"); strings.Contains(mail, "\n") {
			t.Errorf("the mail is not Slurm's own:\n%s", mail)
		}
	}

	t.Run("the report is in the mail", func(t *testing.T) {
		ended := c.Submit(t, "alice", "-N2 -n2 -J melt --mail-type=ALL", "jobwire run -q -- mpirun probe ring")
		failed := c.Submit(t, "alice", "-J site --mail-type=FAIL", "exit 3")
		array := c.Submit(t, "alice", "-J many -a 1-2 --mail-type=END", "true")
		plain(t, "Job_id="+ended+" Name=melt Began")
		await(t, "Job_id="+ended+" Name=melt Ended", "\nJob "+ended+` "melt" (alice`, "probe, Open MPI")
		await(t, "lab Slurm Job_id="+failed+" Name=site Failed", "\nCPU Efficiency: 99%\n\nJob "+failed+" ")
		await(t, "Array Summary Job_id="+array+"_", "\n"+array+"_2 ")
	})

	t.Run("a broken jobwire leaves the plain mail", func(t *testing.T) {
		annotatorIdle(t, c)
		c.Run(t, "head", "sed -i s/^patience=100/patience=2/ /etc/jobwire/mail-prog; mv /usr/bin/jobwire /usr/bin/jobwire.whole")
		for name, program := range map[string]string{
			"absent": "rm -f /usr/bin/jobwire", "failing": "cp /bin/false /usr/bin/jobwire",
			"hanging": `printf '#!/bin/sh\n[ $1 = annotate ] || exec sleep 600\n' | install /dev/stdin /usr/bin/jobwire`,
		} {
			c.Run(t, "head", "rm -f /usr/bin/jobwire; "+program)
			plain(t, "Job_id="+c.Submit(t, "alice", "--mail-type=END -J "+name, "true")+" Name="+name+" Ended")
		}
		c.Run(t, "head", "mv /usr/bin/jobwire.whole /usr/bin/jobwire")
	})

	// byHand is the start of a script that calls the wrapper as slurmctld does.
	const byHand = "env SLURM_JOB_MAIL_TYPE=Ended SLURM_CLUSTER_NAME=lab setpriv --reuid slurm --regid slurm --clear-groups env "

	t.Run("another user's job with the same id is not mailed", func(t *testing.T) {
		c.Run(t, "head", byHand+"SLURM_JOB_ID=1 SLURM_JOB_UID=$(id -u bob) /etc/jobwire/mail-prog -s wrapped alice </dev/null")
		plain(t, "wrapped")
	})

	t.Run("a mail that waits goes at once when systemd stops the controller", func(t *testing.T) {
		c.Run(t, "head", "sed -i s/^patience=2/patience=600/ /etc/jobwire/mail-prog\n"+
			byHand+`SLURM_JOB_ID=999 SLURM_JOB_UID=1 /etc/jobwire/mail-prog -s stopping alice </dev/null
			until waiter=$(ps -o ppid= -C timeout,bash -o args= | awk '/timeout -s KILL 600/ && !/awk/ { print $1 }'); [[ $waiter ]]; do sleep 0.1; done
			kill $waiter`)
		plain(t, "stopping")
	})
}
