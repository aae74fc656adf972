package explain

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// prompted finds a command behind a shell's prompt, such as "$ lspci" or "[root@n1 ~]# ibv_devinfo".
var prompted = regexp.MustCompile(`(?m)(?:^[> ]*\$|[\]~]\$|[\]~]#|@\S+[$#]) +(?:sudo +)?([a-z][\w./-]*)`)

// unreadTools are those that people run to find a fault in a network, and whose output no catalogue reads.
var unreadTools = strings.Fields(`lspci lsmod modinfo dmesg iblinkinfo ibhosts ibnodes ibswitches ibdiagnet ibqueryerrors
	ibdev2netdev ibv_devices ibping sminfo ib_write_bw ib_read_bw ib_send_bw ib_write_lat ib_read_lat ib_send_lat ibv_rc_pingpong
	ucx_perftest fi_pingpong iperf iperf3 ping netstat ss route ofed_info opainfo cxi_stat show_gids rdma mlxlink mlxconfig
	nvidia-smi rocm-smi ldd gdb strace scontrol sinfo`)

// toolsPassedOver returns such tools in a paste. Someone who pasted their output would else take silence for approval.
func toolsPassedOver(text []byte) (tools []string) {
	for line := range bytes.Lines(text) {
		if !bytes.ContainsAny(line, "$#") { // which is far quicker than the expression
			continue
		}
		for _, match := range prompted.FindAllSubmatch(line, -1) {
			if tool := path.Base(string(match[1])); slices.Contains(unreadTools, tool) && !slices.Contains(tools, tool) {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}
