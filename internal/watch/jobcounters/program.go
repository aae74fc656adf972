package jobcounters

import (
	"slices"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// The registers that a call keeps.
const (
	packet   = asm.R6 // struct __sk_buff, which starts at the IP header
	headers  = asm.R7 // their length so far
	protocol = asm.R8 // of the next header
)

// program is a cgroup_skb program that adds a TCP packet's payload to a field of the map's entry, unless the packet stays on
// the host. It has one exit, which lets the packet pass.
func program(totals int, field int32) asm.Instructions {
	const (
		length, ifindex = 0, 40 // in struct __sk_buff
		loopback        = 1     // the ifindex of lo, which also carries what a host sends to its own address
		buffer          = -16   // on the stack
	)
	// fetch copies bytes from the end of the headers so far, plus an offset, into the buffer.
	fetch := func(label string, offset, size int32) asm.Instructions {
		return asm.Instructions{
			asm.Mov.Reg(asm.R1, packet).WithSymbol(label), asm.Mov.Reg(asm.R2, headers), asm.Add.Imm(asm.R2, offset),
			asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, buffer), asm.Mov.Imm(asm.R4, size),
			asm.FnSkbLoadBytes.Call(), asm.JNE.Imm(asm.R0, 0, "pass"),
		}
	}
	fetched := func(to asm.Register, index int16) asm.Instruction {
		return asm.LoadMem(to, asm.RFP, buffer+index, asm.Byte)
	}

	return slices.Concat(asm.Instructions{
		asm.Mov.Reg(packet, asm.R1),
		asm.LoadMem(asm.R1, packet, ifindex, asm.Word), asm.JEq.Imm(asm.R1, loopback, "pass"),
		asm.Mov.Imm(headers, 0),
	}, fetch("IP header", 0, 10), asm.Instructions{
		fetched(asm.R1, 0), asm.RSh.Imm(asm.R1, 4), asm.JEq.Imm(asm.R1, 6, "IPv6"),

		fetched(protocol, 9),
		fetched(headers, 0), asm.And.Imm(headers, 0xf), asm.Mul.Imm(headers, 4),
		asm.Ja.Label("TCP"),

		fetched(protocol, 6).WithSymbol("IPv6"), asm.Mov.Imm(headers, 40),
		asm.JNE.Imm(protocol, unix.IPPROTO_HOPOPTS, "TCP"), // which BIG TCP adds to its largest packets
	}, fetch("hop-by-hop header", 0, 2), asm.Instructions{
		fetched(protocol, 0),
		fetched(asm.R1, 1), asm.Add.Imm(asm.R1, 1), asm.Mul.Imm(asm.R1, 8), asm.Add.Reg(headers, asm.R1),

		asm.JNE.Imm(protocol, unix.IPPROTO_TCP, "pass").WithSymbol("TCP"),
	}, fetch("TCP header", 12, 1), asm.Instructions{
		fetched(asm.R1, 0), asm.RSh.Imm(asm.R1, 4), asm.Mul.Imm(asm.R1, 4), asm.Add.Reg(headers, asm.R1),

		asm.StoreImm(asm.RFP, buffer, 0, asm.Word), asm.LoadMapPtr(asm.R1, totals),
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, buffer),
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, "pass"),
		asm.LoadMem(asm.R1, packet, length, asm.Word), asm.Sub.Reg(asm.R1, headers), asm.JSLE.Imm(asm.R1, 0, "pass"),
		asm.Add.Imm(asm.R0, field), asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),

		asm.Mov.Imm(asm.R0, 1).WithSymbol("pass"), asm.Return(),
	})
}
