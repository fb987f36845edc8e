#include "tools/scope/offscreen.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdlib.h>

enum { MOST_DEVICES = 64 };

static bool try_display(offscreen *self, EGLenum platform, void *device, int width, int height) {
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
    self->display = eglGetPlatformDisplay(platform, device, NULL);
    if (!self->display || !eglInitialize(self->display, NULL, NULL))
        return false;
    if (eglBindAPI(EGL_OPENGL_API) && eglChooseConfig(self->display, wanted, &config, 1, &found) &&
        found > 0) {
        self->surface = eglCreatePbufferSurface(self->display, config, size);
        self->context = eglCreateContext(self->display, config, EGL_NO_CONTEXT, version);
        if (self->surface && self->context &&
            eglMakeCurrent(self->display, self->surface, self->surface, self->context))
            return true;
    }
    eglTerminate(self->display);
    return false;
}

static bool is_cuda_device(EGLDeviceEXT device, long number) {
    const PFNEGLQUERYDEVICEATTRIBEXTPROC ask =
        (PFNEGLQUERYDEVICEATTRIBEXTPROC)eglGetProcAddress("eglQueryDeviceAttribEXT");
    EGLAttrib its_own = -1;
    return ask && ask(device, EGL_CUDA_DEVICE_NV, &its_own) && its_own == number;
}

offscreen offscreen_open(int width, int height, const settings_options *settings) {
    const setting_text wanted = setting_of(settings, "device");
    const PFNEGLQUERYDEVICESEXTPROC list =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[MOST_DEVICES];
    EGLint count = 0;
    if (!list || !list(MOST_DEVICES, devices, &count))
        count = 0;
    offscreen self;
    for (int any = 0; any < 2; any++)
        for (EGLint i = 0; i < count; i++)
            if ((any || is_cuda_device(devices[i], strtol(wanted.text, NULL, 10))) &&
                try_display(&self, EGL_PLATFORM_DEVICE_EXT, devices[i], width, height))
                return self;
    if (!try_display(&self, EGL_PLATFORM_SURFACELESS_MESA, NULL, width, height))
        exit_running("EGL offers no OpenGL 3.3; install NVIDIA's driver for it, or Mesa's "
                     "(libegl-mesa0 and libgl1-mesa-dri)");
    return self;
}

void offscreen_close(offscreen *self) {
    eglMakeCurrent(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(self->display);
    eglReleaseThread();
}
