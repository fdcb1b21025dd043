// Serves jobs from standard input until it closes; see mod.rs for the other end.
//
// The answer to a job is one byte, then the final bytes of each buffer. On any fault the program
// says why on standard error and ends.

#define _POSIX_C_SOURCE 200809L

#include <string.h>
#include <unistd.h>

#include "job.h"

enum { MAX_DEVICES = 16, JOB_SECONDS = 120 };

static VkPhysicalDevice adapter;
static VkQueue queue;
VkDevice device;
VkCommandBuffer commands;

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

static uint32_t queue_family(void) {
    VkQueueFamilyProperties families[16];
    uint32_t count = 16, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families);
    VkQueueFlags wanted = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
    while (family < count && (families[family].queueFlags & wanted) != wanted) family++;
    require(family < count, "the device has no queue that both computes and draws");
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
    uint32_t family = queue_family();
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

static void read_words(void *into, size_t size) {
    require(fread(into, size, 1, stdin) == 1, "the job is cut short");
}

static uint32_t read_word(void) {
    uint32_t word;
    read_words(&word, sizeof word);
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
        b->role = read_word();
        read_words(&b->texels, sizeof b->texels);
        b->data = read_blob();
        require(b->set < MAX_SETS, "a group number is too high");
        require(b->data.size > 0, "a buffer is empty");
        if (b->set >= job->set_count) job->set_count = b->set + 1;
    }
    job->dispatches = calloc((size_t)job->dispatch_count + 1, sizeof(Dispatch));
    require(job->dispatches, "out of memory");
    for (Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        read_words(d->groups, sizeof d->groups);
        d->entry = read_blob();
    }
    read_words(&job->draw.ranges, sizeof job->draw.ranges);
    job->draw.vertex_spirv = read_blob();
    return true;
}

VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetPhysicalDeviceMemoryProperties(adapter, &kinds);
    uint32_t type = 0;
    while (type < kinds.memoryTypeCount &&
           !(needs.memoryTypeBits >> type & 1 &&
             (kinds.memoryTypes[type].propertyFlags & wanted) == wanted))
        type++;
    require(type < kinds.memoryTypeCount, "the device has no suitable memory");
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .pNext = &flags,
                                       .allocationSize = needs.size, .memoryTypeIndex = type};
    VkDeviceMemory memory;
    VK(vkAllocateMemory(device, &allocation, NULL, &memory));
    return memory;
}

static void upload(Buffer *b) {
    VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = b->data.size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VK(vkCreateBuffer(device, &info, NULL, &b->handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, b->handle, &needs);
    b->memory =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    VK(vkBindBufferMemory(device, b->handle, b->memory, 0));
    VK(vkMapMemory(device, b->memory, 0, VK_WHOLE_SIZE, 0, &b->mapped));
    memcpy(b->mapped, b->data.bytes, b->data.size);
}

static void store_address(Buffer *holder, const Buffer *addressed) {
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = addressed->handle};
    VkDeviceAddress address = vkGetBufferDeviceAddress(device, &info);
    memcpy(holder->mapped, &address, sizeof address);
}

// The roles that are bound. A shader may take the image or the sampler of a texture, or both.
static const VkDescriptorType DESCRIPTORS[] = {
    [STORAGE] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    [UNIFORM] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    [TEXTURE] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    [STORAGE_TEXTURE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    [ADDRESS] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
enum { BOUND_ROLES = sizeof DESCRIPTORS / sizeof *DESCRIPTORS };

static bool is_bound(const Buffer *b) { return (int)b->role < BOUND_ROLES; }

static void create_set(Job *job, uint32_t set) {
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    VkDescriptorSetLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              .pBindings = bindings};
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        if (b->set != set || !is_bound(b)) continue;
        bindings[layout.bindingCount++] = (VkDescriptorSetLayoutBinding){
            b->binding, DESCRIPTORS[b->role], 1, VK_SHADER_STAGE_ALL, NULL};
    }
    VK(vkCreateDescriptorSetLayout(device, &layout, NULL, &job->set_layouts[set]));
    VkDescriptorSetAllocateInfo allocation = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorPool = job->pool, .descriptorSetCount = 1,
                                              .pSetLayouts = &job->set_layouts[set]};
    VK(vkAllocateDescriptorSets(device, &allocation, &job->sets[set]));
}

static void bind_buffers(Job *job) {
    VkDescriptorPoolSize sizes[BOUND_ROLES];
    for (int role = 0; role < BOUND_ROLES; role++)
        sizes[role] = (VkDescriptorPoolSize){DESCRIPTORS[role], MAX_BUFFERS};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = MAX_SETS, .poolSizeCount = BOUND_ROLES,
                                       .pPoolSizes = sizes};
    VK(vkCreateDescriptorPool(device, &pool, NULL, &job->pool));
    for (uint32_t set = 0; set < job->set_count; set++) create_set(job, set);
    for (Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        upload(b);
        if (b->role == ADDRESS && b > job->buffers) store_address(b, b - 1);
        create_image(b);
        if (!is_bound(b)) continue;
        VkDescriptorImageInfo image = {b->sampler, b->view, VK_IMAGE_LAYOUT_GENERAL};
        VkDescriptorBufferInfo whole = {b->handle, 0, VK_WHOLE_SIZE};
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = job->sets[b->set], .dstBinding = b->binding,
                                      .descriptorCount = 1, .descriptorType = DESCRIPTORS[b->role],
                                      .pImageInfo = &image, .pBufferInfo = &whole};
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    }
}

// Push constants come in whole words; `read_blob` left zeros to round up into.
static uint32_t push_size(const Job *job) { return (job->push_constants.size + 3) & ~3u; }

VkShaderModule create_module(Blob spirv) {
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = spirv.size,
                                     .pCode = (const uint32_t *)spirv.bytes};
    VkShaderModule module;
    VK(vkCreateShaderModule(device, &info, NULL, &module));
    return module;
}

static void create_pipelines(Job *job) {
    VkPushConstantRange push = {VK_SHADER_STAGE_ALL, 0, push_size(job)};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = job->set_count,
                                         .pSetLayouts = job->set_layouts,
                                         .pushConstantRangeCount = push.size > 0,
                                         .pPushConstantRanges = &push};
    VK(vkCreatePipelineLayout(device, &layout, NULL, &job->layout));
    if (job->spirv.size) job->module = create_module(job->spirv);
    for (Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        VkComputePipelineCreateInfo info = {
            VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = job->layout,
            .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = job->module,
                      .pName = d->entry.bytes}};
        VK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &d->pipeline));
    }
}

static void wait_for_writes(void) {
    VkMemoryBarrier writes = {VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                              .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
                                               VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &writes, 0, NULL, 0, NULL);
}

static void execute(Job *job) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(vkBeginCommandBuffer(commands, &begin));
    if (job->set_count)
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, job->layout, 0,
                                job->set_count, job->sets, 0, NULL);
    if (push_size(job))
        vkCmdPushConstants(commands, job->layout, VK_SHADER_STAGE_ALL, 0, push_size(job),
                           job->push_constants.bytes);
    for (const Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) fill_image(b);
    wait_for_writes();
    for (const Dispatch *d = job->dispatches; d < job->dispatches + job->dispatch_count; d++) {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, d->pipeline);
        vkCmdDispatch(commands, d->groups[0], d->groups[1], d->groups[2]);
        wait_for_writes();
    }
    if (job->draw.vertex_spirv.size) draw(job);
    wait_for_writes();
    for (const Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) read_image(b);
    wait_for_writes();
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
        release_image(b);
        vkDestroyBuffer(device, b->handle, NULL);
        vkFreeMemory(device, b->memory, NULL);
        free(b->data.bytes);
    }
    vkDestroyPipeline(device, job->draw.pipeline, NULL);
    vkDestroyShaderModule(device, job->module, NULL);
    vkDestroyPipelineLayout(device, job->layout, NULL);
    vkDestroyDescriptorPool(device, job->pool, NULL);
    for (uint32_t set = 0; set < job->set_count; set++)
        vkDestroyDescriptorSetLayout(device, job->set_layouts[set], NULL);
    free(job->dispatches);
    free(job->spirv.bytes);
    free(job->draw.vertex_spirv.bytes);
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
