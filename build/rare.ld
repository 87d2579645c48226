/* Gives a segment of its own to the code that a clean run of a plain MPI program never calls. Around a page that is
   touched, the kernel maps up to megabytes of the same segment, and all of that counts as the rank's memory.
   A function belongs to the first statement that names it. One in the wrong place costs only such memory. */
SECTIONS {
  /* The compiler merges these with equal functions elsewhere, under any one of their names. */
  .text.merged : { *(.text.*grow_one* .text.*median3* .text.*weighed*) }
  .text.rare ALIGN(4096) + 8192 : {
    /* Names and lines for a report. */
    *(.text.*addr2line* .text.*backtrace* .text.*demangle* .text.*miniz_oxide* .text.*ruzstd* .text.*typeart_stacks*)
    *(.text.*gimli*unit* .text.*gimli*line* .text.*gimli*dwarf* .text.*gimli*abbrev* .text.*gimli*rnglists*)
    *(.text.*6report7explain* .text.*6report7fortran* .text.*emit_new* .text.*frames_at*)
    /* Other APIs, and the queries. */
    *(.text.*3gpu* .text.*_gpu_* .text.*opencl* .text.*4twin* .text.*6memory6device* .text.*spirv* .text.*base64*)
    *(.text.*9libraries* .text.*layout..api* .text.*5entry3api* .text.typeart_* .text.*check_sections*)
    runtime_code_end = .;
  }
} INSERT AFTER .fini;
