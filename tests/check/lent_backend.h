/* Opens a back end as the core would, for a row to drive. */
#ifndef TESTS_CHECK_LENT_BACKEND_H
#define TESTS_CHECK_LENT_BACKEND_H

#include "backend/backend.h"

/* CUFFT is the CUDA back end, forced on to that method. CUDA_48K is the same back end with the
 * limits of a Pascal card. */
enum { CPU = 1, LIQUID = 2, CUDA = 4, CUFFT = 8, EVERY = 15, CUDA_48K = 16 };

/* Set for the whole run, it gives every row a small card, and so perhaps another method. */
#define SMALL_CARD "PEAKTAG_SMALL_CARD"

/* Fills in the rest of the host, whose pool is to be destroyed. Returns NULL, having skipped the
 * row, if the back end cannot run here. */
const backend_table *lend_backend(unsigned on, backend_host *host, void **backend);

/* Fails the row if a back end's call has. */
int must(int code);

/* Gives it memory that is loud in every format, to be unmapped. */
void map_ring(sample_ring *ring);

#endif
