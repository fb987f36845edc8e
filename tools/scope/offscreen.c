/* An OpenGL context that needs no display, through EGL. */
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "tools/scope/renderer.h"

enum { MOST_DEVICES = 64 };

static bool try_display(EGLenum platform, void *device, int width, int height) {
    static const EGLint wanted[] = {EGL_SURFACE_TYPE,
                                    EGL_PBUFFER_BIT,
                                    EGL_RENDERABLE_TYPE,
                                    EGL_OPENGL_BIT,
                                    EGL_RED_SIZE,
                                    8,
                                    EGL_GREEN_SIZE,
                                    8,
                                    EGL_BLUE_SIZE,
                                    8,
                                    EGL_NONE};
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
                                     EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE};
    EGLConfig config = NULL;
    EGLint found = 0;
    EGLDisplay display = eglGetPlatformDisplay(platform, device, NULL);
    if (!display || !eglInitialize(display, NULL, NULL))
        return false;
    if (eglBindAPI(EGL_OPENGL_API) && eglChooseConfig(display, wanted, &config, 1, &found) &&
        found > 0) {
        EGLSurface surface = eglCreatePbufferSurface(display, config, size);
        EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
        if (surface && context && eglMakeCurrent(display, surface, surface, context))
            return true;
    }
    eglTerminate(display);
    return false;
}

static bool is_cuda_device(EGLDeviceEXT device, long number) {
    const PFNEGLQUERYDEVICEATTRIBEXTPROC ask =
        (PFNEGLQUERYDEVICEATTRIBEXTPROC)eglGetProcAddress("eglQueryDeviceAttribEXT");
    EGLAttrib its_own = -1;
    return ask && ask(device, EGL_CUDA_DEVICE_NV, &its_own) && its_own == number;
}

void offscreen_open(int width, int height, const settings_options *settings) {
    const short_text wanted = setting_of(settings, "device");
    const PFNEGLQUERYDEVICESEXTPROC list =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[MOST_DEVICES];
    EGLint count = 0;
    if (!list || !list(MOST_DEVICES, devices, &count))
        count = 0;
    for (int any = 0; any < 2; any++)
        for (EGLint i = 0; i < count; i++)
            if ((any || is_cuda_device(devices[i], strtol(wanted.text, NULL, 10))) &&
                try_display(EGL_PLATFORM_DEVICE_EXT, devices[i], width, height))
                return;
    if (!try_display(EGL_PLATFORM_SURFACELESS_MESA, NULL, width, height))
        exit_running("EGL offers no OpenGL 3.3; install NVIDIA's driver for it, or Mesa's "
                     "(libegl-mesa0 and libgl1-mesa-dri)");
}

void offscreen_close(void) {
    EGLDisplay display = eglGetCurrentDisplay();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    eglReleaseThread();
}
