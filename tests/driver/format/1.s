	.file	"maker.c"
	.text
	.globl	make                            # -- Begin function make
	.p2align	4
	.type	make,@function
make:                                   # @make
	.cfi_startproc
# %bb.0:
	pushq	%r14
	.cfi_def_cfa_offset 16
	pushq	%rbx
	.cfi_def_cfa_offset 24
	pushq	%rax
	.cfi_def_cfa_offset 32
	.cfi_offset %rbx, -24
	.cfi_offset %r14, -16
	movl	.L__typeart_site_ids(%rip), %ebx
	movl	$96, %edi
	callq	malloc@PLT
	movq	%rax, %r14
	movl	$96, %esi
	movq	%rax, %rdi
	movl	%ebx, %edx
	callq	*__typeart_record@GOTPCREL(%rip)
	addq	$52, %r14
	movq	%r14, %rax
	addq	$8, %rsp
	.cfi_def_cfa_offset 24
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%r14
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end0:
	.size	make, .Lfunc_end0-make
	.cfi_endproc
                                        # -- End function
	.p2align	4                               # -- Begin function __typeart_load
	.type	__typeart_load,@function
__typeart_load:                         # @__typeart_load
# %bb.0:
	pushq	%rax
	leaq	.L__typeart_unit(%rip), %rdi
	callq	*__typeart_register_unit@GOTPCREL(%rip)
	popq	%rax
	retq
.Lfunc_end1:
	.size	__typeart_load, .Lfunc_end1-__typeart_load
                                        # -- End function
	.hidden	__typeart_type_2afecbd84be24a27309ff0e0d977cf00 # @__typeart_type_2afecbd84be24a27309ff0e0d977cf00
	.type	__typeart_type_2afecbd84be24a27309ff0e0d977cf00,@object
	.section	typeart_meta,"aG",@progbits,__typeart_type_2afecbd84be24a27309ff0e0d977cf00,comdat
	.weak	__typeart_type_2afecbd84be24a27309ff0e0d977cf00
__typeart_type_2afecbd84be24a27309ff0e0d977cf00:
	.ascii	"TyA\001\"\000\000\000\000\004grid\004grid\000\030\002\003tag\000\000\006\001\000\005cells\004\000\027\005\001"
	.size	__typeart_type_2afecbd84be24a27309ff0e0d977cf00, 42

	.type	.L__typeart_site_ids,@object    # @__typeart_site_ids
	.local	.L__typeart_site_ids
	.comm	.L__typeart_site_ids,4,4
	.type	.L__typeart_sites,@object       # @__typeart_sites
	.section	typeart_meta,"a",@progbits,unique,1
.L__typeart_sites:
	.asciz	"TyA\0019\000\000\000\001\007maker.c\004\000\005grids\004make\007maker.c\001\000\003\002\0038\001\001*\376\313\330K\342J'0\237\360\340\331w\317\000\000\000"
	.size	.L__typeart_sites, 65

	.type	.L__typeart_types,@object       # @__typeart_types
	.section	.data.rel.ro,"aw",@progbits
	.p2align	3, 0x0
.L__typeart_types:
	.quad	__typeart_type_2afecbd84be24a27309ff0e0d977cf00
	.size	.L__typeart_types, 8

	.type	.L__typeart_variables,@object   # @__typeart_variables
	.section	.rodata,"a",@progbits
	.p2align	3, 0x0
.L__typeart_variables:
	.size	.L__typeart_variables, 0

	.type	.L__typeart_unit,@object        # @__typeart_unit
	.section	.data.rel.ro,"aw",@progbits
	.p2align	3, 0x0
.L__typeart_unit:
	.quad	.L__typeart_sites
	.quad	.L__typeart_types
	.quad	1                               # 0x1
	.quad	.L__typeart_site_ids
	.quad	1                               # 0x1
	.quad	.L__typeart_variables
	.quad	0                               # 0x0
	.size	.L__typeart_unit, 56

	.section	.init_array.2,"aw",@init_array
	.p2align	3, 0x0
	.quad	__typeart_load
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym __typeart_record
	.addrsig_sym __typeart_load
	.addrsig_sym __typeart_register_unit
	.addrsig_sym __typeart_type_2afecbd84be24a27309ff0e0d977cf00
	.addrsig_sym .L__typeart_site_ids
	.addrsig_sym .L__typeart_sites
	.addrsig_sym .L__typeart_types
	.addrsig_sym .L__typeart_variables
	.addrsig_sym .L__typeart_unit
