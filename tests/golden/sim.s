# The made-up program's main, at fixed addresses, for the assembly view.
	.file 1 "sim.txt"
	.text
	.globl main
	.type main, @function
main:
	.loc 1 4
	cmpq %rsi, 8(%rdi)
	.loc 1 5
	je 1f
	jmp main
	.loc 1 10
1:	addsd %xmm1, %xmm0
	.loc 1 11
	call sine
	.loc 1 22
	movl %eax, (%rdx)
	ret
	.size main, . - main
	.type sine, @function
sine:	ret
	.size sine, . - sine
