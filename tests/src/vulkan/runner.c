// Serves compute jobs from standard input until it closes; see mod.rs for the other end.
//
// The answer to a job is one byte, then the final bytes of each buffer. On any fault the program
// says why on standard error and ends.

#define _POSIX_C_SOURCE 200809L

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { MAX_BUFFERS = 64, MAX_SETS = 8, MAX_DEVICES = 16, JOB_SECONDS = 120 };

typedef struct {
    uint32_t size;
    char *bytes; // followed by a zero, so that a name is a C string
} Blob;

typedef struct {
    uint32_t set, binding;
    VkDescriptorType type;
    Blob data;
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped;
} Buffer;

typedef struct {
    uint32_t groups[3];
    Blob entry;
    VkPipeline pipeline;
} Dispatch;

typedef struct {
    Blob spirv, push_constants;
    uint32_t buffer_count, dispatch_count, set_count;
    Buffer buffers[MAX_BUFFERS];
    Dispatch *dispatches;
    VkDescriptorSetLayout set_layouts[MAX_SETS];
    VkDescriptorSet sets[MAX_SETS];
    VkDescriptorPool pool;
    VkPipelineLayout layout;
    VkShaderModule module;
} Job;

static VkPhysicalDevice adapter;
static VkDevice device;
static VkQueue queue;
static VkCommandBuffer commands;

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

#define VK(call) require((call) >= VK_SUCCESS, #call " failed")

static void choose_adapter(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    VK(vkCreateInstance(&info, NULL, &instance));
    VkPhysicalDevice all[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    VK(vkEnumeratePhysicalDevices(instance, &count, all));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(all[i], &properties);
        bool preferred = !adapter || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
        if (preferred && properties.apiVersion >= VK_API_VERSION_1_3) adapter = all[i];
    }
    require(adapter, "no Vulkan 1.3 device (mesa-vulkan-drivers has one)");
}

static uint32_t compute_family(void) {
    VkQueueFamilyProperties families[16];
    uint32_t count = 16, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    require(family < count, "the device has no compute queue");
    return family;
}

static void open_device(void) {
    VkPhysicalDeviceVulkan13Features v13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            .pNext = &v13};
    VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            .pNext = &v12};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &v11};
    vkGetPhysicalDeviceFeatures2(adapter, &features);
    features.features.robustBufferAccess = VK_FALSE;

    float priority = 1;
    uint32_t family = compute_family();
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family, .queueCount = 1,
                                      .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &features,
                               .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    VK(vkCreateDevice(adapter, &info, NULL, &device));
    vkGetDeviceQueue(device, family, 0, &queue);

    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    VkCommandBufferAllocateInfo allocation = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandBufferCount = 1};
    VK(vkCreateCommandPool(device, &pool, NULL, &allocation.commandPool));
    VK(vkAllocateCommandBuffers(device, &allocation, &commands));
}

static uint32_t read_word(void) {
    uint32_t word;
    require(fread(&word, sizeof word, 1, stdin) == 1, "the job is cut short");
    return word;
}

static Blob read_blob(void) {
    Blob blob = {.size = read_word()};
    blob.bytes = calloc((size_t)blob.size + 4, 1);
    require(blob.bytes, "out of memory");
    require(fread(blob.bytes, 1, blob.size, stdin) == blob.size, "the job is cut short");
    return blob;
}

static bool read_job(Job *job) {
    *job = (Job){0};
    if (fread(&job->buffer_count, sizeof job->buffer_count, 1, stdin) != 1) return false;
    require(job->buffer_count <= MAX_BUFFERS, "too many buffers");
    job->dispatch_count = read_word();
    job->spirv = read_blob();
    job->push_constants = read_blob();
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        b->set = read_word();
        b->binding = read_word();
        b->type =
            read_word() ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        b->data = read_blob();
        require(b->set < MAX_SETS, "a group number is too high");
        require(b->data.size > 0, "a buffer is empty");
        if (b->set >= job->set_count) job->set_count = b->set + 1;
    }
    job->dispatches = calloc((size_t)job->dispatch_count + 1, sizeof(Dispatch));
    require(job->dispatches, "out of memory");
    for (Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        for (int axis = 0; axis < 3; axis++) d->groups[axis] = read_word();
        d->entry = read_blob();
    }
    return true;
}

static uint32_t host_memory_type(uint32_t allowed) {
    VkMemoryPropertyFlags wanted =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(adapter, &memory);
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           !(allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted))
        type++;
    require(type < memory.memoryTypeCount, "the device has no host-visible memory");
    return type;
}

static void upload(Buffer *b) {
    VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = b->data.size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    VK(vkCreateBuffer(device, &info, NULL, &b->handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, b->handle, &needs);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex = host_memory_type(needs.memoryTypeBits)};
    VK(vkAllocateMemory(device, &allocation, NULL, &b->memory));
    VK(vkBindBufferMemory(device, b->handle, b->memory, 0));
    VK(vkMapMemory(device, b->memory, 0, VK_WHOLE_SIZE, 0, &b->mapped));
    memcpy(b->mapped, b->data.bytes, b->data.size);
}

static void create_set(Job *job, uint32_t set) {
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    VkDescriptorSetLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              .pBindings = bindings};
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        if (b->set != set) continue;
        bindings[layout.bindingCount++] = (VkDescriptorSetLayoutBinding){
            b->binding, b->type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    VK(vkCreateDescriptorSetLayout(device, &layout, NULL, &job->set_layouts[set]));
    VkDescriptorSetAllocateInfo allocation = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorPool = job->pool, .descriptorSetCount = 1,
                                              .pSetLayouts = &job->set_layouts[set]};
    VK(vkAllocateDescriptorSets(device, &allocation, &job->sets[set]));
}

static void bind_buffers(Job *job) {
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MAX_BUFFERS},
                                    {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, MAX_BUFFERS}};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = MAX_SETS, .poolSizeCount = 2,
                                       .pPoolSizes = sizes};
    VK(vkCreateDescriptorPool(device, &pool, NULL, &job->pool));
    for (uint32_t set = 0; set < job->set_count; set++) create_set(job, set);
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        upload(b);
        VkDescriptorBufferInfo whole = {b->handle, 0, VK_WHOLE_SIZE};
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = job->sets[b->set], .dstBinding = b->binding,
                                      .descriptorCount = 1, .descriptorType = b->type,
                                      .pBufferInfo = &whole};
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    }
}

// Push constants come in whole words; `read_blob` left zeros to round up into.
static uint32_t push_size(const Job *job) { return (job->push_constants.size + 3) & ~3u; }

static void create_pipelines(Job *job) {
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, push_size(job)};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = job->set_count,
                                         .pSetLayouts = job->set_layouts,
                                         .pushConstantRangeCount = push.size > 0,
                                         .pPushConstantRanges = &push};
    VK(vkCreatePipelineLayout(device, &layout, NULL, &job->layout));
    if (job->dispatch_count == 0) return;
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = job->spirv.size,
                                       .pCode = (const uint32_t *)job->spirv.bytes};
    VK(vkCreateShaderModule(device, &module, NULL, &job->module));
    for (Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        VkComputePipelineCreateInfo info = {
            VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = job->layout,
            .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = job->module,
                      .pName = d->entry.bytes}};
        VK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &d->pipeline));
    }
}

static void execute(const Job *job) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(vkBeginCommandBuffer(commands, &begin));
    if (job->set_count)
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, job->layout, 0,
                                job->set_count, job->sets, 0, NULL);
    if (push_size(job))
        vkCmdPushConstants(commands, job->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, push_size(job),
                           job->push_constants.bytes);
    VkMemoryBarrier writes = {VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                              .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                               VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    for (const Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, d->pipeline);
        vkCmdDispatch(commands, d->groups[0], d->groups[1], d->groups[2]);
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                             1, &writes, 0, NULL, 0, NULL);
    }
    VK(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    VK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    VK(vkQueueWaitIdle(queue));
}

static void answer(const Job *job) {
    putchar(0);
    for (const Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++)
        fwrite(b->mapped, 1, b->data.size, stdout);
    fflush(stdout);
}

static void release(Job *job) {
    VK(vkResetCommandBuffer(commands, 0));
    for (Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        vkDestroyPipeline(device, d->pipeline, NULL);
        free(d->entry.bytes);
    }
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        vkDestroyBuffer(device, b->handle, NULL);
        vkFreeMemory(device, b->memory, NULL);
        free(b->data.bytes);
    }
    vkDestroyShaderModule(device, job->module, NULL);
    vkDestroyPipelineLayout(device, job->layout, NULL);
    vkDestroyDescriptorPool(device, job->pool, NULL);
    for (uint32_t set = 0; set < job->set_count; set++)
        vkDestroyDescriptorSetLayout(device, job->set_layouts[set], NULL);
    free(job->dispatches);
    free(job->spirv.bytes);
    free(job->push_constants.bytes);
}

int main(void) {
    // Each shader is run once, so the driver's cache would only fill the disk.
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 0);
    choose_adapter();
    open_device();
    for (Job job; read_job(&job);) {
        alarm(JOB_SECONDS);
        bind_buffers(&job);
        create_pipelines(&job);
        execute(&job);
        alarm(0);
        answer(&job);
        release(&job);
    }
    return 0;
}
