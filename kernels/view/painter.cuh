/* A view on the GPU. It scores a row for each frequency straight from the history, on a stream of
 * its own, and folds the lags into columns there. Only the trace need come back to the host. */
#ifndef KERNELS_VIEW_PAINTER_CUH
#define KERNELS_VIEW_PAINTER_CUH

#include <optional>

#include "kernels/input/dc_remover.cuh"
#include "kernels/methods/method.cuh"

class surface_painter {
  public:
    /* `dc` may be null. */
    surface_painter(gpu &device, const bank_plan &plan, const sample_ring &ring,
                    const dc_remover *dc, uint32_t channel, uint32_t columns, bank_shape &shape);
    surface_painter(const surface_painter &) = delete;
    ~surface_painter();

    /* The job has one run. */
    void add(const search_job &job, const surface_columns &layout);
    void show(const peaktag_picture &picture);

  private:
    size_t surface_bytes() const { return sizeof(float) * plan.references * columns; }
    cudaGraphicsResource_t resource_of(unsigned pixel_buffer);
    void copy_to_pixel_buffer(unsigned pixel_buffer);
    void clear();

    const gpu &device;
    const bank_plan &plan;
    sample_ring ring;
    uint32_t channel;
    std::optional<dc_scratch> less_dc;
    size_t columns;
    std::unique_ptr<batch_method> method;
    cudaStream_t stream = nullptr;
    gpu_array<float> cells; /* [frequency][column], and then the trace */
    gpu_array<float> trace; /* on the host */
    owned_event painted = make_event(cudaEventBlockingSync);
    std::map<unsigned, cudaGraphicsResource_t> resources; /* by pixel buffer */
};

#endif
